#include "model/code_distribution.hpp"

#include <cmath>
#include <numeric>

#include "base/errors.hpp"

namespace convoy::detail {
namespace {

size_t start_of_row(size_t row) { return row * (row + 1) / 2; }

/// In place. A column that those before it explain becomes zero.
void factorize(std::vector<double>& lower, size_t length) {
  for (size_t i = 0; i < length; ++i) {
    double* row = &lower[start_of_row(i)];
    for (size_t j = 0; j <= i; ++j) {
      const double* other = &lower[start_of_row(j)];
      const double rest = row[j] - std::inner_product(row, row + j, other, 0.0);
      if (j < i) {
        row[j] = other[j] > 0 ? rest / other[j] : 0;
      } else {
        row[j] = rest > 1e-9 * row[j] ? std::sqrt(rest) : 0;
      }
    }
  }
}

}  // namespace

CodeDistribution CodeDistribution::of(std::span<const double> codes, size_t length) {
  const double share = static_cast<double>(length) / static_cast<double>(codes.size());
  CodeDistribution fitted{std::vector<double>(length), std::vector<double>(start_of_row(length))};
  for (size_t k = 0; k < codes.size(); ++k) fitted.mean[k % length] += share * codes[k];
  std::vector<double> offset(length);
  for (size_t first = 0; first < codes.size(); first += length) {
    for (size_t i = 0, entry = 0; i < length; ++i) {
      offset[i] = codes[first + i] - fitted.mean[i];
      for (size_t j = 0; j <= i; ++j) fitted.factor[entry++] += share * offset[i] * offset[j];
    }
  }
  factorize(fitted.factor, length);
  return fitted;
}

void CodeDistribution::validate() const {
  if (factor.size() != start_of_row(mean.size()))
    fail("the description of the model's codes is damaged");
}

std::vector<float> CodeDistribution::code_for(std::span<const float> normal) const {
  std::vector<float> code(mean.size());
  for (size_t i = 0; i < code.size(); ++i) {
    const double* row = &factor[start_of_row(i)];
    code[i] = static_cast<float>(std::inner_product(row, row + i + 1, normal.begin(), mean[i]));
  }
  return code;
}

}  // namespace convoy::detail
