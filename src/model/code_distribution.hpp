#pragma once

#include <span>
#include <vector>

#include "convoy/export.h"

namespace convoy::detail {

/// A normal distribution, fitted to the codes that an autoencoder gives its training pictures.
struct CONVOY_EXPORT CodeDistribution {
  std::vector<double> mean;
  /// The covariance's Cholesky factor: each row as far as the diagonal, in turn.
  std::vector<double> factor;

  void attributes(auto& visit) {
    visit("code_mean", mean);
    visit("code_factor", factor);
  }

  /// Of codes of that length, one after another. They may be too few to fill their space.
  static CodeDistribution of(std::span<const double> codes, size_t length);

  /// Throws unless the factor suits the mean.
  void validate() const;
  /// Turns standard normal values into a draw.
  [[nodiscard]] std::vector<float> code_for(std::span<const float> normal) const;
};

}  // namespace convoy::detail
