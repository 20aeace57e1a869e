#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "convoy/tensor.hpp"

namespace convoy::detail {

/// How a picture of another shape meets the network's.
enum class Fit : uint8_t {
  pad,      ///< All of it, centred on black.
  stretch,  ///< All of it, distorted.
  crop,     ///< Its middle, filling the frame.
};
inline std::vector<std::string_view> names_of(Fit) { return {"pad", "stretch", "crop"}; }

/// The way from pictures to a network's input. Training, evaluation and prediction all take it.
struct Preprocessing {
  int64_t channels = 1;
  int64_t height = 0;
  int64_t width = 0;
  Fit fit = Fit::pad;
  /// For each channel, of pixels that run from 0 to 1.
  std::vector<double> mean;
  std::vector<double> deviation;

  /// Throws if the fields do not describe a usable input.
  void validate() const;
  [[nodiscard]] Shape input_shape(int64_t batch) const { return {batch, channels, height, width}; }

  /// The first half, on the host: u8 or u16 pictures to the network's channels and size. Pictures
  /// that already fit are returned as they are, and others as u16.
  [[nodiscard]] Tensor frame(const Tensor& pictures) const;
  /// The second half, on the device: a function from framed pictures to normalized floats.
  [[nodiscard]] std::function<Tensor(const Tensor&)> normalizer(Device device) const;

  /// Sets the mean and the deviation from framed pictures.
  void measure(const Tensor& pictures);
};

/// u8 pictures as u16 of the same brightness, and u16 pictures as they are.
Tensor widen_pixels(const Tensor& pictures);

}  // namespace convoy::detail
