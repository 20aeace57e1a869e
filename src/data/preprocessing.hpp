#pragma once

#include <optional>

#include "data/framing.hpp"
#include "data/picture_set.hpp"
#include "data/scaling.hpp"

namespace convoy::detail {

/// The way from pictures to a network's input. Training, evaluation and prediction all take it.
struct Preprocessing {
  int64_t channels = 1;
  /// Without a fit, pictures keep their own size, and this is that of the training patches.
  Size2 size{0, 0};
  std::optional<Fit> fit = Fit::pad;
  Scaling scaling = {};
  /// The level of white in arrays of floats.
  double float_white = 1;
  /// Whether the network sees only the L of CIELAB.
  bool lightness = false;
  /// As in PictureSummary, of the training pictures. It changes no input.
  double peak = 1;
  FrameFilter filter = FrameFilter::bilinear;
  double crop_fraction = 1;

  /// Throws if the fields do not describe a usable input.
  void validate() const;
  [[nodiscard]] Shape input_shape(int64_t batch) const {
    return {batch, lightness ? 1 : channels, size[0], size[1]};
  }

  /// The first half, on the host: to the network's channels and size, in the picture's own depth.
  [[nodiscard]] Tensor frame(const Picture& picture) const;
  /// The same for a picture of a set, with its name in any error.
  [[nodiscard]] Tensor frame(const PictureSet& pictures, int64_t index) const;
  /// The second half, on the device: from framed pictures to normalized floats.
  [[nodiscard]] TensorFunction normalizer(Device device) const;

  /// A warning if a few of the pictures show that they use quite another range than training did.
  [[nodiscard]] std::optional<std::string> warn_of_range(const PictureSet& pictures) const;

  /// Pixels spread evenly over the framed pictures, as one f32 picture whose white is 1.
  [[nodiscard]] Tensor sample_pixels(const PictureSet& pictures) const;
};

/// The L of CIELAB, and its a and b.
Tensor lightness_of(const Tensor& rgb);
Tensor colours_of(const Tensor& rgb);

/// Of an f32 picture on the host.
Scaling measure_scaling(const Tensor& picture);

}  // namespace convoy::detail
