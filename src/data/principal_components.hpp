// The directions in which small windows of pictures vary most.
#pragma once

#include "data/preprocessing.hpp"

namespace convoy::detail {

/// More would take minutes to find.
inline constexpr int64_t most_components = 512;

struct Component {
  double variance;
  /// Of length 1.
  std::vector<double> direction;
};

/// Of the rows of a matrix on the host, by falling variance.
std::vector<Component> principal_components(const Tensor& rows);

/// Of random windows of the pictures, as a network sees them. A direction's order is that of a
/// filter [C, H, W].
std::vector<Component> principal_components(const Preprocessing& input, const PictureSet& pictures,
                                            Size2 window);

}  // namespace convoy::detail
