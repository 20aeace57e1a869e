// Spoils clean pictures as lenses, sensors and files do, so that a model learns from inputs like
// those that it will meet.
#pragma once

#include <array>
#include <vector>

#include "convoy/tensor.hpp"

namespace convoy::detail {

/// Each field is empty, one value, or the least and the most, between which each sample draws.
struct Degradation {
  static constexpr std::array<double, 2> blurs{0, 5}, noises{0, 255}, qualities{1, 100};

  /// Standard deviations: of a Gaussian in pixels, and of noise out of 255.
  std::vector<double> blur, noise;
  /// On libjpeg's scale.
  std::vector<double> jpeg;

  void attributes(auto& visit) {
    visit("degrade_blur", blur);
    visit("degrade_noise", noise);
    visit("degrade_jpeg", jpeg);
  }

  [[nodiscard]] bool empty() const { return blur.empty() && noise.empty() && jpeg.empty(); }
  /// Throws for a value out of range.
  void validate() const;
  /// In the order of the fields, on f32 pictures whose white is `peak`. Nothing is clamped.
  [[nodiscard]] Tensor operator()(const Tensor& pictures, double peak) const;
};

}  // namespace convoy::detail
