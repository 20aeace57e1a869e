#pragma once

#include <optional>
#include <span>

#include "data/pictures/framing.hpp"
#include "data/pictures/picture_set.hpp"
#include "data/samples.hpp"
#include "data/scaling.hpp"

namespace convoy::detail {

/// The way from pictures to a network's input. Training, evaluation and prediction all take it.
struct Preprocessing {
  int64_t channels = 1;
  /// Without a fit, pictures keep their own size, and this is that of the training patches.
  Size2 size{0, 0};
  std::optional<Fit> fit = Fit::pad;
  Scaling scaling = {};
  /// The level of white in pictures of floats.
  double float_white = 1;
  /// Whether the network sees only the L of CIELAB.
  bool lightness = false;
  /// As in PictureSummary, of the training pictures. It changes no input.
  double peak = 1;
  FrameFilter filter = FrameFilter::bilinear;
  double crop_fraction = 1;
  /// Of the training pictures. A model of format 1 may not tell, and no target needs it.
  std::optional<DType> depth = DType::u8;
  /// What stands in for each channel's missing data, where white is 1. Without it, that is refused.
  std::vector<double> fill = {};

  /// Throws if the fields do not describe a usable input.
  void validate() const;
  [[nodiscard]] Shape input_shape(int64_t batch) const {
    return {batch, lightness ? 1 : channels, size[0], size[1]};
  }

  /// The first half, on the host: to the network's channels and size, in the picture's own depth.

  [[nodiscard]] Tensor frame(const Picture& picture) const;
  /// The same for a picture of a set, which must be in range, with its name in any error.
  [[nodiscard]] Tensor frame(const PictureSet& pictures, int64_t index) const;
  /// The same in each of several views, from one reading.
  [[nodiscard]] Tensors frames(const PictureSet& pictures, int64_t index,
                               std::span<const FrameView> views) const;
  /// The second half, on the device: from framed pictures to normalized floats.
  [[nodiscard]] TensorFunction normalizer(Device device) const;

  [[nodiscard]] std::optional<PixelLevels> levels() const;
  /// Throws for a picture of another depth whose range is far from the training pictures'.
  void require_in_range(const Picture& picture, std::string_view name) const;
  /// The same, and for one that `frame` would refuse.
  void require_usable(const Picture& picture, std::string_view name) const;
  /// Warns if a few of the pictures show that they use quite another range than training did.
  void check_range(const PictureSet& pictures, Warnings& warnings) const;

  /// Pixels spread evenly over the framed pictures, as one f32 picture whose white is 1.
  [[nodiscard]] Tensor sample_pixels(const PictureSet& pictures) const;
  /// Sets `fill` to the mean of the data that the pictures have.
  void measure_fill(const PictureSet& pictures);
};

/// The depth that alone can have given a PictureSummary these two, if only one can.
std::optional<DType> depth_implied_by(double peak, double float_white);

/// The L of CIELAB, and its a and b.
Tensor lightness_of(const Tensor& rgb);
Tensor colours_of(const Tensor& rgb);

/// Of an f32 picture on the host. Measurements keep their precision however small they are beside
/// white, unlike levels and what is computed from those.
Scaling measure_scaling(const Tensor& picture, bool are_measured = false);

}  // namespace convoy::detail
