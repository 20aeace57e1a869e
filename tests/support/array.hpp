// Row-major float64 arrays, for references that share no code with the library's kernels.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "convoy/tensor.hpp"

namespace convoy::test {

using Index = std::vector<int64_t>;

struct Array {
  Shape shape;
  std::vector<double> values;

  static Array zeros(const Shape& shape);
  static Array scalar(double value) { return {{}, {value}}; }
  static Array of(const Tensor& tensor) { return {tensor.shape(), tensor.to_values<double>()}; }
  [[nodiscard]] Tensor to_tensor(DType dtype, Device device = {}) const;

  [[nodiscard]] int64_t size() const { return std::ssize(values); }
  [[nodiscard]] int64_t dim(size_t axis) const { return shape.at(axis); }

  /// An index may have more axes than the array, or overrun one of size 1, as in broadcasting.
  [[nodiscard]] size_t offset(const Index& index) const;
  double operator[](const Index& index) const { return values[offset(index)]; }
  double& operator[](const Index& index) { return values[offset(index)]; }

  [[nodiscard]] Array map(const std::function<double(double)>& function) const;
};
using Arrays = std::vector<Array>;

/// Visits every index of a shape, in row-major order.
void for_each_index(const Shape& shape, const std::function<void(const Index&)>& visit);
Array generate(const Shape& shape, const std::function<double(const Index&)>& element);
/// For [N, C, H, W].
Array generate4(const Shape& shape,
                const std::function<double(int64_t, int64_t, int64_t, int64_t)>& element);

/// Describes the first element that is further from its expected value than `tolerance` times the
/// expected array's largest; empty if there is none. NaN and infinity must match exactly.
std::string mismatch(const Array& actual, const Array& expected, double tolerance);

}  // namespace convoy::test
