#include "data/annotations/drawn_boxes.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace convoy::detail {
namespace {

bool states_size(const BoxedPicture& drawn) { return drawn.size[0] > 0 && drawn.size[1] > 0; }

Size2 size_in(BoxFrame frame, const PictureGeometry& picture) {
  return frame == BoxFrame::stored ? picture.stored : picture.upright();
}

/// Whether one scale gives both sides of the smaller from those of the larger, to a pixel.
bool have_one_shape(Size2 a, Size2 b) {
  return std::abs(a[0] * b[1] - a[1] * b[0]) <= std::max({a[0], a[1], b[0], b[1]});
}

/// Tools that count from 1 overshoot by a pixel.
bool stay_within(const std::vector<DrawnBox>& boxes, Size2 size) {
  return std::ranges::all_of(boxes, [&](const DrawnBox& drawn) {
    return drawn.box.right <= static_cast<double>(size[1] + 1) &&
           drawn.box.bottom <= static_cast<double>(size[0] + 1);
  });
}

/// The size in whose units the boxes are given.
Size2 canvas_of(const BoxedPicture& drawn, const PictureGeometry& picture, Size2 frame) {
  if (!states_size(drawn) || drawn.size == frame) return drawn.is_normalized ? Size2{1, 1} : frame;
  const std::string sizes =
      fmt::format("it is about a picture of {}, and the picture is {}", fmt::join(drawn.size, "x"),
                  fmt::join(picture.upright(), "x"));
  if (!have_one_shape(drawn.size, frame)) throw Error(sizes);
  if (drawn.is_normalized) return {1, 1};
  if (!stay_within(drawn.boxes, drawn.size) && stay_within(drawn.boxes, frame))
    fail("{}, but its boxes fit only the second", sizes);
  return drawn.size;
}

}  // namespace

Corners box_around(std::span<const double> coordinates) {
  if (coordinates.empty() || coordinates.size() % 2 != 0)
    fail("it has {}, which are no points", counted(std::ssize(coordinates), "coordinate"));
  Corners box{HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
  for (size_t i = 0; i < coordinates.size(); i += 2) {
    const double x = coordinates[i], y = coordinates[i + 1];
    if (!std::isfinite(x) || !std::isfinite(y)) fail("it has the point ({}, {})", x, y);
    box = {std::min(box.left, x), std::min(box.top, y), std::max(box.right, x),
           std::max(box.bottom, y)};
  }
  return box;
}

Corners box_centred_at(double x, double y, double width, double height) {
  return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

Corners box_around_rotated(const Corners& box, double degrees) {
  if (degrees == 0 || box.empty()) return box;
  const double angle = degrees * std::numbers::pi / 180;
  const double cosine = std::abs(std::cos(angle)), sine = std::abs(std::sin(angle));
  return box_centred_at(box.centre_x(), box.centre_y(), box.width() * cosine + box.height() * sine,
                        box.width() * sine + box.height() * cosine);
}

void BoxedPicture::note_fault(std::string_view entry, std::string_view cause) {
  if (!fault) fault = fmt::format("{}: {}", entry, cause);
}

int32_t BoxClasses::label_of(const std::string& name) {
  const auto place = std::ranges::find(names, name) - names.begin();
  if (place == std::ssize(names)) names.push_back(name);
  return static_cast<int32_t>(place);
}

std::optional<BoxFrame> frame_shown_by(const BoxedPicture& drawn, const PictureGeometry& picture) {
  const auto only_one = [&](const auto& fits) -> std::optional<BoxFrame> {
    if (fits(picture.stored) == fits(picture.upright())) return std::nullopt;
    return fits(picture.stored) ? BoxFrame::stored : BoxFrame::upright;
  };
  if (!states_size(drawn))
    return only_one([&](Size2 size) { return stay_within(drawn.boxes, size); });
  if (const auto exact = only_one([&](Size2 size) { return size == drawn.size; })) return exact;
  return only_one([&](Size2 size) { return have_one_shape(size, drawn.size); });
}

bool fits_only_other_frame(const BoxedPicture& drawn, const PictureGeometry& picture,
                           BoxFrame frame) {
  const BoxFrame other = frame == BoxFrame::stored ? BoxFrame::upright : BoxFrame::stored;
  return drawn.size == size_in(frame, picture) && !stay_within(drawn.boxes, drawn.size) &&
         stay_within(drawn.boxes, size_in(other, picture));
}

PlacedBoxes place_boxes(const BoxedPicture& drawn, const PictureGeometry& picture, BoxFrame frame) {
  const Size2 size = size_in(frame, picture), canvas = canvas_of(drawn, picture, size);
  const auto height = static_cast<double>(size[0]), width = static_cast<double>(size[1]);
  const double down = height / static_cast<double>(canvas[0]);
  const double across = width / static_cast<double>(canvas[1]);
  PlacedBoxes placed{.are_rescaled = !drawn.is_normalized && canvas != size};
  placed.boxes.reserve(drawn.boxes.size());
  for (const auto& [given, label, kind, entry] : drawn.boxes) {
    if (!std::isfinite(given.left + given.top + given.right + given.bottom))
      fail("{}: its box has a coordinate that is not finite", entry);
    const Corners whole{given.left * across, given.top * down, given.right * across,
                        given.bottom * down};
    Corners seen = whole.within({0, 0, width, height});
    if (!whole.empty() && seen.empty()) {
      fail(
          "{}: its box [{:.6g}, {:.6g}, {:.6g}, {:.6g}] lies outside the picture, which is {} "
          "wide and {} high",
          entry, whole.left, whole.top, whole.right, whole.bottom, width, height);
    }
    if (frame == BoxFrame::stored) seen = picture.turned_upright(seen);
    const Box box = whole.empty()
                        ? Box()
                        : Box::at(std::array{seen.left, seen.top, seen.right, seen.bottom}.data());
    box.empty() ? placed.empty.push_back(entry) : placed.boxes.push_back({box, label, kind});
  }
  return placed;
}

}  // namespace convoy::detail
