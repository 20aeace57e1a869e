#include "data/annotations/drawn_masks.hpp"

#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/tables/column_names.hpp"
#include "data/targets/mask_format.hpp"

namespace convoy::detail {
namespace {

constexpr std::string_view background = "background";

bool names_the_background(const std::string& name) { return name_key(name) == background; }

/// In the order of their file if they share one, and else in that of their names.
std::vector<std::string> classes_in(const std::vector<Annotation>& annotations) {
  std::set<std::string> used;
  bool share_classes = !annotations.empty();
  for (const auto& [picture, classes] : annotations) {
    share_classes = share_classes && classes == annotations.front().classes;
    for (const Outline& outline : picture->outlines) {
      if (outline.label != Outline::unknown) used.insert(classes->at(outline.label));
    }
  }
  std::vector<std::string> names;
  if (share_classes) {
    for (const auto& [label, name] : *annotations.front().classes) {
      if (used.erase(name) > 0) names.push_back(name);
    }
  } else {
    names.assign(used.begin(), used.end());
    std::ranges::sort(names, precedes_naturally);
  }
  std::erase_if(names, names_the_background);
  return names;
}

/// For each name that an outline has, its level in the masks.
std::map<std::string, uint8_t> levels_for(const std::vector<std::string>& names,
                                          const std::vector<std::string>& classes,
                                          const std::vector<int64_t>& values) {
  std::map<std::string, uint8_t> levels;
  for (const std::string& name : names) {
    int64_t place = std::ranges::find(classes, name) - classes.begin();
    // Objects that are only numbered follow the background in their order.
    if (const auto number = number_in<int64_t>(name); number && *number >= 0 &&
                                                      place == std::ssize(classes) &&
                                                      !number_in<int64_t>(classes.back()))
      place = std::min(*number, place - 1) + 1;
    int64_t level = MaskFormat::unknown_class;
    if (place < std::ssize(classes)) level = values.empty() ? place : values[place];
    if (level == 0)
      fail("the first of the classes must be the background, and not {}", excerpt(name));
    levels[name] = static_cast<uint8_t>(level);
  }
  const auto is_unknown = [](const auto& entry) {
    return entry.second == MaskFormat::unknown_class;
  };
  if (!names.empty() && std::ranges::all_of(levels, is_unknown))
    fail("none of the outlines' classes ({}) is one of {}; --classes names those of masks",
         list_some(names), list_some(classes));
  return levels;
}

}  // namespace

void set_drawn_masks(Samples& samples, std::vector<std::string> names,
                     std::vector<Annotation> annotations, const ReadOptions& options) {
  if (names.empty()) return;
  if (std::ranges::any_of(options.mask_values, [](int64_t value) { return value > UINT8_MAX; }))
    fail("the model has learnt from masks in colours or 16 bits, and {} gives outlines",
         names.front());
  const std::vector<std::string> found = classes_in(annotations);
  std::vector<std::string>& classes = samples.mask_classes = options.classes;
  if (classes.empty()) {
    classes = found;
    classes.emplace(classes.begin(), background);
  }
  if (classes.size() > MaskFormat::unknown_class)
    fail("{} and the other annotations have {} classes, and masks hold at most {}", names.front(),
         classes.size(), MaskFormat::unknown_class);
  const auto draw = [all = std::move(annotations),
                     levels = levels_for(found, classes, options.mask_values)](int64_t index) {
    const auto& [picture, own_classes] = all[index];
    const Tensor mask = blank_picture(DType::u8, 1, picture->size);
    std::ranges::fill(levels_of<uint8_t>(mask), 0);
    for (const Outline& outline : picture->outlines) {
      if (outline.label == Outline::unknown) {
        fill(mask, outline, MaskFormat::ignored_class);
        continue;
      }
      const auto level = levels.find(own_classes->at(outline.label));  // the background has none
      fill(mask, outline, level == levels.end() ? 0 : level->second);
    }
    return Picture{mask};
  };
  samples.paired = PictureSet(std::move(names), draw);
  samples.are_masks = true;
}

}  // namespace convoy::detail
