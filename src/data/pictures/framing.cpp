#include "data/pictures/framing.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "ops/cubic.hpp"

namespace convoy::detail {
namespace {

/// The source pixels that one target pixel mixes, along one axis.
struct Taps {
  int64_t first = 0;
  std::vector<float> weights;
};

/// Where the resized picture lies along one axis of the frame. A crop has a negative margin.
struct Placement {
  int64_t covered, margin;
};

/// A crop rounds as torchvision does, since pretrained networks are compared on its very pixels.
std::array<Placement, 2> place_in_frame(Size2 size, Size2 frame, Fit fit, double crop_fraction) {
  Size2 room = frame;
  for (int64_t& side : room) side = static_cast<int64_t>(static_cast<double>(side) / crop_fraction);
  const bool is_taller = size[0] * room[1] > size[1] * room[0];
  const int exact = is_taller == (fit == Fit::pad) ? 0 : 1;
  std::array<Placement, 2> places{};
  for (int axis = 0; axis < 2; ++axis) {
    const double length = static_cast<double>(size.at(axis) * room.at(exact)) / size.at(exact);
    int64_t covered = frame.at(axis);
    if (fit == Fit::pad) covered = std::max<int64_t>(std::llround(length), 1);
    if (fit == Fit::crop) covered = static_cast<int64_t>(length);
    const int64_t spare = frame.at(axis) - covered;
    places.at(axis) = {covered, fit == Fit::crop ? std::llrint(spare / 2.0) : spare / 2};
  }
  return places;
}

double filter_weight(FrameFilter filter, double distance) {
  return filter == FrameFilter::bicubic ? keys_cubic(distance, -0.5) : 1 - distance;
}

/// Target pixels beyond the picture get no taps.
std::vector<Taps> taps_along(int64_t source, int64_t target, Placement place, FrameFilter filter) {
  const auto [covered, margin] = place;
  const double step = static_cast<double>(source) / static_cast<double>(covered);
  const double widening = std::max(step, 1.0);
  const double radius = filter == FrameFilter::bicubic ? 2 * widening : widening;
  std::vector<Taps> all(target);
  for (int64_t i = std::max<int64_t>(margin, 0); i < std::min(margin + covered, target); ++i) {
    const double centre = (static_cast<double>(i - margin) + 0.5) * step - 0.5;
    Taps& taps = all[i];
    taps.first = std::max<int64_t>(std::llround(std::ceil(centre - radius)), 0);
    const int64_t last = std::min<int64_t>(std::llround(std::floor(centre + radius)), source - 1);
    float total = 0;
    for (int64_t k = taps.first; k <= last; ++k) {
      total += taps.weights.emplace_back(
          filter_weight(filter, std::abs(static_cast<double>(k) - centre) / widening));
    }
    for (float& weight : taps.weights) weight /= total;
  }
  return all;
}

/// The same for a frame that has moved in a direction, as FrameView describes.
std::vector<Taps> moved_taps(int64_t source, int64_t target, Placement place, FrameFilter filter,
                             int64_t direction) {
  const bool is_cut = place.covered > target;
  if (is_cut && direction != 0) place.margin = direction < 0 ? 0 : target - place.covered;
  std::vector<Taps> taps = taps_along(source, target, place, filter);
  if (is_cut || direction == 0) return taps;
  const int64_t shift = direction * std::max<int64_t>(target / 16, 1);
  std::vector<Taps> moved(target);
  for (int64_t i = 0; i < target; ++i)
    moved[i] = taps[std::clamp<int64_t>(i + shift, 0, target - 1)];
  return moved;
}

/// Some channels of one pixel.
using FourLevels [[gnu::vector_size(16)]] = float;

/// Both lines have room for three more levels, which mean nothing.
void mix_along_line(const float* line, int64_t channels, const std::vector<Taps>& columns,
                    float* mixed) {
  for (const Taps& column : columns) {
    for (int64_t c = 0; c < channels; c += 4) {
      const float* source = line + column.first * channels + c;
      FourLevels sum{};
      for (const float weight : column.weights) {
        FourLevels levels;
        std::memcpy(&levels, source, sizeof(levels));
        sum += weight * levels;
        source += channels;
      }
      std::memcpy(mixed + c, &sum, sizeof(sum));
    }
    mixed += channels;
  }
}

template <class Pixel>
void mix_pixels(const Pixel* source, int64_t width, int64_t channels, const std::vector<Taps>& rows,
                const std::vector<Taps>& columns, Pixel* target) {
  const int64_t length = width * channels;
  std::vector<float> line(length + 3);
  std::vector<float> mixed(columns.size() * channels + 3);
  for (const Taps& row : rows) {
    std::ranges::fill(line, 0);
    const Pixel* source_line = source + row.first * length;
    for (const float weight : row.weights) {
      for (int64_t i = 0; i < length; ++i) line[i] += weight * source_line[i];
      source_line += length;
    }
    mix_along_line(line.data(), channels, columns, mixed.data());
    target = std::transform(mixed.begin(), mixed.end() - 3, target,
                            [](float level) { return to_pixel<Pixel>(level); });
  }
}

std::vector<Taps> unchanged(int64_t length) {
  std::vector<Taps> all(length);
  for (int64_t i = 0; i < length; ++i) all[i] = {i, {1}};
  return all;
}

Tensor mixed(const Tensor& picture, const std::vector<Taps>& rows,
             const std::vector<Taps>& columns) {
  Tensor result =
      blank_picture(picture.dtype(), picture.dim(1), {std::ssize(rows), std::ssize(columns)});
  visit_depth(picture.dtype(), [&]<class Pixel>(std::type_identity<Pixel>) {
    mix_pixels(levels_of<Pixel>(picture).data(), picture.dim(3), picture.dim(1), rows, columns,
               levels_of<Pixel>(result).data());
  });
  return result;
}

}  // namespace

Tensor fit_to_frame(const Tensor& picture, Size2 frame, Fit fit, FrameFilter filter,
                    double crop_fraction, const FrameView& view) {
  const Size2 size = size_of(picture);
  if (size == frame && crop_fraction == 1 && view == FrameView{}) return picture;
  const std::array<Placement, 2> places = place_in_frame(size, frame, fit, crop_fraction);
  const std::vector<Taps> rows = moved_taps(size[0], frame[0], places[0], filter, view.corner[0]);
  std::vector<Taps> columns = moved_taps(size[1], frame[1], places[1], filter, view.corner[1]);
  if (view.is_mirrored) std::ranges::reverse(columns);
  if (fit != Fit::crop) return mixed(picture, rows, columns);
  // Pillow rounds to pixels between its two passes. That is slower, and can reorder a top five.
  return mixed(mixed(picture, unchanged(size[0]), columns), rows, unchanged(frame[1]));
}

FrameMap::FrameMap(const Region& region, Size2 frame, Fit fit, double crop_fraction)
    : region_(region), frame_(frame) {
  for (int axis = 0;
       const auto [covered, margin] : place_in_frame(region.size, frame, fit, crop_fraction)) {
    scales_.at(axis) = static_cast<double>(covered) / static_cast<double>(region.size.at(axis));
    offsets_.at(axis) = margin - scales_.at(axis) * region.corner.at(axis);
    ++axis;
  }
}

Box FrameMap::to_frame(const Box& box) const {
  const auto along = [&](int axis, double place) {
    return static_cast<float>(place * scales_.at(axis) + offsets_.at(axis));
  };
  return {along(1, box.left), along(0, box.top), along(1, box.right), along(0, box.bottom)};
}

Box FrameMap::uncut(const Box& box) const {
  const auto along = [&](int axis, double place) {
    return static_cast<float>((place - offsets_.at(axis)) / scales_.at(axis));
  };
  return {along(1, box.left), along(0, box.top), along(1, box.right), along(0, box.bottom)};
}

Box box_of(const Region& region) {
  const auto [top, left] = region.corner;
  return Box::at(std::array{left, top, left + region.size[1], top + region.size[0]}.data());
}

Region region_around(const Box& box, Size2 picture) {
  Region region;
  for (int axis = 0;
       const auto& [from, to] : {std::pair{box.top, box.bottom}, {box.left, box.right}}) {
    const int64_t first =
        std::clamp<int64_t>(std::llround(std::floor(from)), 0, picture.at(axis) - 1);
    region.corner.at(axis) = first;
    region.size.at(axis) =
        std::clamp<int64_t>(std::llround(std::ceil(to)), first + 1, picture.at(axis)) - first;
    ++axis;
  }
  return region;
}

}  // namespace convoy::detail
