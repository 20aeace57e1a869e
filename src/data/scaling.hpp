#pragma once

#include <functional>
#include <span>
#include <vector>

#include "convoy/tensor.hpp"

namespace convoy::detail {

/// Copies hold the same constants, on one device.
using TensorFunction = std::function<Tensor(const Tensor&)>;

/// What brings each channel to a mean of 0 and a deviation of 1. For pixels, white is 1.
struct Scaling {
  std::vector<double> mean;
  std::vector<double> deviation;

  void attributes(auto& visit) {
    visit("mean", mean);
    visit("deviation", deviation);
  }

  /// Changes nothing.
  static Scaling identity(int64_t channels) {
    return {std::vector(channels, 0.0), std::vector(channels, 1.0)};
  }
  /// Of values whose channels alternate. A channel that never changes is only centred.
  static Scaling of(std::span<const double> values, int64_t channels);

  [[nodiscard]] int64_t channels() const { return std::ssize(mean); }
  /// Throws unless it has a mean and a positive deviation for each of `count` channels.
  void validate(int64_t count) const;

  /// From pictures in u8, u16 or f32 to normalized f32.
  [[nodiscard]] TensorFunction normalizer(Device device) const;
  /// The way back, for rows or pictures, in their own type.
  [[nodiscard]] Tensor restore(const Tensor& normalized) const;
};

/// From pictures in u8, u16 or f32 to f32 in which white is 1.
Tensor unit_floats(const Tensor& pictures);

}  // namespace convoy::detail
