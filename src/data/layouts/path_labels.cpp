// Labels that the pictures' paths hold: `cat.1.jpg`, or wherever --label finds them.
#include <algorithm>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/layouts/division.hpp"
#include "data/layouts/finders.hpp"
#include "data/layouts/pair_inspector.hpp"
#include "data/layouts/path_pattern.hpp"
#include "data/layouts/roles.hpp"

namespace convoy::detail {
namespace {

/// Such as `IMG`, `Screenshot` and `frame`.
bool names_no_class(const NameWords& words) {
  const auto is_known = [](const std::string& word) {
    return kind_of_word(word) != WordKind::other;
  };
  return std::ranges::all_of(words, is_known) || has_kind(words, WordKind::division) ||
         has_any(words, {"img", "dsc", "dscf", "dscn", "dcim", "pxl", "dji", "gopr", "mvimg",
                         "imgp", "pict", "screenshot", "screen", "whatsapp", "whats", "untitled",
                         "download", "copy"});
}

/// What is left of `great_dane_12`, `cat.0` or `rose (3)` without the count.
std::optional<std::string> label_before_count(std::string_view path, bool may_have_digits) {
  const std::string_view stem = stem_of(path);
  const std::string_view label = stem.substr(0, stem.find_last_not_of("0123456789_-. ()") + 1);
  const auto has_digits = [](std::string_view text) {
    return text.find_first_of("0123456789") != std::string_view::npos;
  };
  if (label.size() < 2 || !has_digits(stem.substr(label.size()))) return std::nullopt;
  if ((has_digits(label) && !may_have_digits) || names_no_class(tokens_of(label)))
    return std::nullopt;
  return std::string(label);
}

/// The folder below the deepest one that all the pictures of its part share.
PathPart folder_label_finder(const Inventory& inventory, const PicturePlaces& pictures) {
  std::map<std::optional<Part>, std::string> shared;
  for (const int64_t place : pictures) {
    const std::string_view path = inventory.relative(inventory.picture(place));
    std::string& start =
        shared.try_emplace(inventory.part_of(inventory.picture(place)), path).first->second;
    start.erase(std::ranges::mismatch(start, path).in1, start.end());
  }
  return [&inventory, shared](std::string_view path) {
    path.remove_prefix(shared.at(inventory.part_of((inventory.root() / path).native())).rfind('/') +
                       1);
    const size_t slash = path.find('/');
    return slash == std::string_view::npos ? std::nullopt
                                           : std::optional(std::string(path.substr(0, slash)));
  };
}

class PathLabels {
 public:
  PathLabels(const SharedInventory& inventory, const PicturePlaces& pictures,
             const PathPart& label_in)
      : inventory_(inventory) {
    for (const int64_t place : pictures) {
      const std::string& file = inventory->picture(place);
      const std::optional<Part> part = inventory->part_of(file);
      const std::optional<std::string> label = label_in(inventory->relative(file));
      members_.push_back({place, part, label.has_value()});
      if (label) labels_->emplace(place, *label);
      if (part.value_or(Part::train) != Part::train) continue;
      ++trained_;
      if (label) classes_[*label].push_back(file);
    }
    // A test part's files may be named for anything.
    for (Member& member : members_)
      member.has_target = member.has_target && classes_.contains(labels_->at(member.picture));
  }

  /// Whether nearly all the pictures have labels, which recur, and do not only tell pairs apart.
  [[nodiscard]] bool are_plausible() const {
    constexpr size_t least_in_a_class = 3;
    size_t labelled = 0;
    for (const auto& [label, files] : classes_) labelled += files.size();
    if (classes_.size() < 2 || 10 * labelled < 9 * trained_ ||
        labelled < least_in_a_class * classes_.size())
      return false;
    const auto& first = classes_.begin()->second;
    const auto& second = std::next(classes_.begin())->second;
    FilePairs pairs;
    for (size_t i = 0; i < first.size() && first.size() == second.size(); ++i)
      pairs.emplace_back(first[i], second[i]);
    PairInspector inspector;
    return !inspector.look_alike(pairs) && !inspector.are_masked(pairs);
  }

  [[nodiscard]] PartReaders readers(std::string layout, std::string lack) const {
    const auto read = [inventory = inventory_, labels = labels_, lack = std::move(lack)](
                          const PicturePlaces& places, const ReadOptions& options) {
      const LayoutChoices& choices = inventory->choices();
      Samples samples{.is_as_told = choices.inputs || choices.label};
      std::vector<std::string> files, texts;
      for (const int64_t place : places) {
        if (const auto label = labels->find(place); label != labels->end()) {
          files.push_back(inventory->picture(place));
          texts.push_back(label->second);
        } else {
          skip_or_refuse(samples, {inventory->picture(place), lack}, options);
        }
      }
      samples.pictures = PictureSet(std::move(files));
      set_targets(samples, Labels::from_texts(texts), options.targets, inventory->root());
      return samples;
    };
    return divide(inventory_, {std::move(layout), members_, read});
  }

 private:
  SharedInventory inventory_;
  std::vector<Member> members_;
  std::shared_ptr<std::map<int64_t, std::string>> labels_ =
      std::make_shared<std::map<int64_t, std::string>>();
  /// The training pictures of each label, and how many there are with or without one.
  std::map<std::string, std::vector<std::string>> classes_;
  size_t trained_ = 0;
};

}  // namespace

PartReaders find_labels_by_expression(const SharedInventory& inventory,
                                      const std::string& expression) {
  return PathLabels(inventory, inventory->inputs(), path_part_finder(expression, "--label"))
      .readers("pictures with labels in their paths",
               fmt::format("--label '{}' finds nothing in its path", expression));
}

PartReaders find_labels_in_names(const SharedInventory& inventory, const PicturePlaces& pictures) {
  const bool are_wished = inventory->choices().wish == LayoutChoices::Wish::rows;
  const PathLabels labels(inventory, pictures, [&](std::string_view path) {
    return label_before_count(path, are_wished);
  });
  return labels.are_plausible()
             ? labels.readers("pictures with labels in their names",
                              "its name is no label with a number, as the others are")
             : PartReaders();
}

PartReaders find_labels_in_folders(const SharedInventory& inventory,
                                   const PicturePlaces& pictures) {
  const PathLabels labels(inventory, pictures, folder_label_finder(*inventory, pictures));
  return labels.are_plausible()
             ? labels.readers(std::string(class_folders_layout), "it lies in no class folder")
             : PartReaders();
}

}  // namespace convoy::detail
