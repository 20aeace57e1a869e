// Pictures that were not made to be looked at: floats in units of their own, or bands other than
// grey or RGB. None of these functions uses an operator, so any thread may call them.
#pragma once

#include <vector>

#include "data/pictures/picture.hpp"

namespace convoy::detail {

/// Whether a screen could not show the pixels as they are.
bool are_measurements(const Tensor& pixels);

/// Whether any level is NaN, which stands for missing data.
bool lacks_data(const Tensor& pixels);
/// With each missing level replaced by `fill` of its channel.
Tensor filled_in(const Tensor& pixels, const std::vector<double>& fill);

/// A mask of floats as one of u8 or u16; any other as it is. Missing data, and a negative number
/// such as -1, become 65535. Throws for a fraction, and for a number that does not fit.
Picture with_whole_levels(const Picture& mask);

/// Shows a picture's first three channels, or its first, from their lowest level to their highest.
class ContrastStretch {
 public:
  explicit ContrastStretch(const Tensor& pixels);
  /// For pixels with the same channels, on the same scale. Missing data is black.
  [[nodiscard]] Tensor show(const Tensor& pixels, DType depth = DType::u8) const;

 private:
  /// For each channel that is shown, where white is 1.
  std::vector<float> lowest_, highest_;
};

/// Grey or RGB in u8 or u16, for judging what a picture shows. A mask keeps its values.
Picture as_seen(const Picture& picture);

}  // namespace convoy::detail
