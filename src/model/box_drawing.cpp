#include "model/box_drawing.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <ranges>

#include "base/errors.hpp"
#include "model/drawing.hpp"
#include "model/lettering.hpp"
#include "model/predict_files.hpp"

namespace convoy::detail {
namespace {

/// The least height of a line of letters that is easy to read.
constexpr int64_t least_line = 18;

/// Names in a script that has no glyphs look alike, so they get their class's number.
std::string shown_name(const std::vector<std::string>& names, int32_t label) {
  return can_letter(names[label]) ? names[label] : fmt::format("#{} {}", label, names[label]);
}

/// Lays captions beside their boxes, so that none hides another, and together they hide little.
class Captions {
 public:
  struct Caption {
    Tensor lettering;
    Size2 corner;
    int32_t label;
  };

  Captions(Size2 picture, int64_t line, bool has_names)
      : picture_(picture), line_(line), has_names_(has_names), room_(picture[0] * picture[1] / 5) {}

  /// Takes the boxes in order, and stops when the captions cover a fifth of the picture. Says
  /// whether it came to the end.
  bool add_all(std::span<const FoundBox> boxes, const std::vector<std::string>& names) {
    return std::ranges::all_of(boxes, [&](const FoundBox& found) {
      if (room_ <= 0) return false;
      const std::string score = fmt::format("{:.0f}%", 100 * found.score);
      if (has_names_ && add(shown_name(names, found.label) + " " + score, found)) {
        ++named_;
      } else {
        add(score, found);
      }
      return true;
    });
  }

  [[nodiscard]] const std::vector<Caption>& all() const { return captions_; }
  /// How many have their class's name.
  [[nodiscard]] size_t named() const { return named_; }
  /// Of the boxes' lines.
  [[nodiscard]] int64_t thickness() const { return line_ / 9; }

 private:
  /// Above the box, or else within or below it. Says whether one of those places was free.
  bool add(const std::string& text, const FoundBox& found) {
    Tensor& lettering = letterings_[text];
    if (!lettering.defined()) lettering = lettering_of(text, line_);
    const Size2 size = size_of(lettering);
    if (size[0] > picture_[0] || size[1] > picture_[1]) return false;
    const auto [corner, sides] = region_around(found.box, picture_);
    const int64_t bottom = corner[0] + sides[0], right = corner[1] + sides[1] + thickness();
    // Within a small box, a caption would hide its object.
    const bool is_roomy = sides[0] >= 3 * line_;
    for (const int64_t top : {corner[0] - line_, is_roomy ? corner[0] : bottom,
                              is_roomy ? bottom - line_ : -1, bottom}) {
      if (top < 0 || top + line_ > picture_[0]) continue;
      for (const int64_t left : {corner[1] - thickness(), right - size[1]}) {
        const Size2 at{top, std::clamp<int64_t>(left, 0, picture_[1] - size[1])};
        if (!claim({at, size})) continue;
        captions_.push_back({lettering, at, found.label});
        return true;
      }
    }
    return false;
  }

  bool claim(const Region& region) {
    const Box wanted = box_of(region);
    const auto is_in_the_way = [&](const auto& plate) {
      return !plate.second.within(wanted).empty();
    };
    if (std::any_of(plates_.upper_bound(region.corner[0] - line_),
                    plates_.lower_bound(region.corner[0] + line_), is_in_the_way))
      return false;
    plates_.emplace(region.corner[0], wanted);
    room_ -= region.size[0] * region.size[1];
    return true;
  }

  Size2 picture_;
  int64_t line_;
  bool has_names_;
  int64_t room_;
  size_t named_ = 0;
  std::vector<Caption> captions_;
  /// By their tops.
  std::multimap<int64_t, Box> plates_;
  std::map<std::string, Tensor> letterings_;
};

/// Letters are as large as a picture needs that is shrunk to a screen. For many boxes they get
/// smaller, and at last the names go.
Captions captions_for(Size2 picture, std::span<const FoundBox> boxes,
                      const std::vector<std::string>& names) {
  const int64_t usual = std::min(std::ranges::max(picture) / 50, std::ranges::min(picture) / 8);
  for (int64_t line = std::max(usual, least_line);; line = std::max(line * 2 / 3, least_line)) {
    Captions captions(picture, line, true);
    if (captions.add_all(boxes, names)) return captions;
    if (line == least_line) break;
  }
  Captions scores(picture, least_line, false);
  scores.add_all(boxes, names);
  return scores;
}

}  // namespace

Picture with_boxes_drawn(const Picture& picture, std::span<const FoundBox> boxes,
                         const std::vector<std::string>& names, Drawing::Use use) {
  constexpr int64_t least_side = 320;
  Drawing drawing(picture, use);
  const int64_t factor = drawing.enlarge_to(least_side);
  std::vector<FoundBox> shown(boxes.begin(), boxes.end());
  std::map<int32_t, int64_t> counts;
  for (const auto scale = static_cast<float>(factor); auto& [box, score, label] : shown) {
    box = {box.left * scale, box.top * scale, box.right * scale, box.bottom * scale};
    ++counts[label];
  }

  const Palette palette = distinct_colours(std::ssize(names) + 1);
  const std::span<const Colour> colours = std::span(palette).subspan(1);
  const Captions captions =
      captions_for(Region{.size = size_of(picture.pixels)}.scaled(factor).size, shown, names);
  for (const FoundBox& found : std::views::reverse(shown))
    drawing.outline(found.box, colours[found.label], captions.thickness());
  for (const auto& [lettering, corner, label] : captions.all())
    drawing.caption(lettering, corner, colours[label]);
  if (captions.named() < shown.size()) {
    for (const auto& [label, count] : counts)
      drawing.add_to_legend(colours[label],
                            fmt::format("{} ({})", shown_name(names, label), count));
  }
  return drawing.finish();
}

void refuse_picture_for_boxes(const Path& output) {
  if (!is_named_like_a_picture(output)) return;
  fail<UsageError>(
      "{} is named like a picture, and a detector gives boxes; --draw FOLDER draws them",
      output.string());
}

void BoxDrawings::add(int64_t picture, const Detections& found) {
  constexpr int64_t most_pixels = 1 << 26;
  waiting_.push_back({picture, found.boxes});
  waiting_pixels_ += found.size[0] * found.size[1];
  if (std::ssize(waiting_) >= host_threads() || waiting_pixels_ >= most_pixels) flush();
}

void BoxDrawings::flush() {
  for (const auto& [index, boxes] : waiting_) make_folder_for(files_[index]);
  for_each_in_parallel(std::ssize(waiting_), [&](int64_t k) {
    const auto& [index, boxes] = waiting_[k];
    write_picture(files_[index], with_boxes_drawn(pictures_->read(index), boxes, model_->names));
  });
  waiting_.clear();
  waiting_pixels_ = 0;
}

}  // namespace convoy::detail
