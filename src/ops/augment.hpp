// Random changes to a batch of pictures. Each takes the pictures and a clock. Draws are keyed by
// the sample, so one operator moves a picture and its mask alike. `first` is the number of the
// first sample in the batch of all ranks.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

/// Moves each picture by a random offset, repeating its edge, and mirrors half of them.
struct ShiftAndFlip {
  static constexpr std::string_view name = "shift_and_flip";
  /// The largest offset, in pixels.
  int64_t shift = 0;
  bool flip = false;
  int64_t stream = 0;
  int64_t first = 0;

  void attributes(auto& visit) {
    visit("shift", shift);
    visit("flip", flip);
    visit("stream", stream);
    visit("first", first);
  }
  [[nodiscard]] TensorType infer(const TensorType& pictures, const TensorType& clock) const;
};

/// Enlarges a random part of each picture to the size of the whole. The part's shape is from 3/4
/// to 4/3 of the picture's.
struct ResizedCrop {
  static constexpr std::string_view name = "resized_crop";
  static constexpr size_t data_operands = 0;
  /// The least share of the picture's area that the part has.
  double least_area = 1;
  /// For masks, whose values cannot be blended.
  bool nearest = false;
  int64_t stream = 0;
  int64_t first = 0;

  void attributes(auto& visit) {
    visit("least_area", least_area);
    visit("nearest", nearest);
    visit("stream", stream);
    visit("first", first);
  }
  [[nodiscard]] TensorType infer(const TensorType& pictures, const TensorType& clock) const;
};

/// Magnifies each picture by a random factor, and turns it by a random angle. The view lies
/// anywhere within the picture or, if it is the larger, around it.
struct ZoomAndRotate {
  static constexpr std::string_view name = "zoom_and_rotate";
  static constexpr size_t data_operands = 0;
  /// The factor's logarithm is uniform.
  double least_zoom = 1, most_zoom = 1;
  /// The largest angle, either way.
  double degrees = 0;
  /// For a mask, whose values cannot be blended: the value beyond its edges. Without one, a picture
  /// is mirrored there.
  std::optional<int64_t> outside = {};
  int64_t stream = 0;
  int64_t first = 0;

  void attributes(auto& visit) {
    visit("least_zoom", least_zoom);
    visit("most_zoom", most_zoom);
    visit("degrees", degrees);
    visit("outside", outside);
    visit("stream", stream);
    visit("first", first);
  }
  [[nodiscard]] TensorType infer(const TensorType& pictures, const TensorType& clock) const;
};

/// Scales each picture's saturation, contrast and brightness by factors within `strength` of 1.
struct JitterColours {
  static constexpr std::string_view name = "jitter_colours";
  static constexpr size_t data_operands = 0;
  double strength = 0;
  /// The level that a change of contrast leaves alone, where white is 1.
  double pivot = 0.5;
  int64_t stream = 0;
  int64_t first = 0;

  void attributes(auto& visit) {
    visit("strength", strength);
    visit("pivot", pivot);
    visit("stream", stream);
    visit("first", first);
  }
  [[nodiscard]] TensorType infer(const TensorType& pictures, const TensorType& clock) const;
};

/// Zeroes a square of each picture, whose centre may be any pixel.
struct Cutout {
  static constexpr std::string_view name = "cutout";
  int64_t side = 0;
  int64_t stream = 0;
  int64_t first = 0;

  void attributes(auto& visit) {
    visit("side", side);
    visit("stream", stream);
    visit("first", first);
  }
  [[nodiscard]] TensorType infer(const TensorType& pictures, const TensorType& clock) const;
};

using AugmentOps = OpList<ShiftAndFlip, ResizedCrop, ZoomAndRotate, JitterColours, Cutout>;

}  // namespace convoy::detail
