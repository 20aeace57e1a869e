#include "support/array.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "graph/tensor_type.hpp"

namespace convoy::test {

Array Array::zeros(const Shape& shape) {
  return {shape, std::vector<double>(detail::TensorType(DType::f64, shape).size())};
}

Tensor Array::to_tensor(DType dtype, Device device) const {
  return Tensor::from_values(shape, values).to(dtype).to(device);
}

size_t Array::offset(const Index& index) const {
  int64_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t position = shape[axis] == 1 ? 0 : index.at(index.size() - shape.size() + axis);
    if (position < 0 || position >= shape[axis]) detail::fail("a reference left its array");
    offset = offset * shape[axis] + position;
  }
  return offset;
}

Array Array::map(const std::function<double(double)>& function) const {
  Array result = *this;
  std::ranges::transform(values, result.values.begin(), function);
  return result;
}

void for_each_index(const Shape& shape, const std::function<void(const Index&)>& visit) {
  Index index(shape.size());
  for (int64_t left = detail::TensorType(DType::f64, shape).size(); left > 0; --left) {
    visit(index);
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
}

Array generate(const Shape& shape, const std::function<double(const Index&)>& element) {
  Array result{shape, {}};
  for_each_index(shape, [&](const Index& index) { result.values.push_back(element(index)); });
  return result;
}

Array generate4(const Shape& shape,
                const std::function<double(int64_t, int64_t, int64_t, int64_t)>& element) {
  return generate(shape, [&](const Index& at) { return element(at[0], at[1], at[2], at[3]); });
}

std::string mismatch(const Array& actual, const Array& expected, double tolerance) {
  if (actual.shape != expected.shape) {
    return fmt::format("the shape is {}, not {}", detail::to_string(actual.shape),
                       detail::to_string(expected.shape));
  }
  // The floor is for results that cancel to nothing, whose error follows their operands' size.
  double scale = 0.05;
  for (const double value : expected.values) {
    if (std::isfinite(value)) scale = std::max(scale, std::abs(value));
  }
  for (size_t i = 0; i < expected.values.size(); ++i) {
    const double got = actual.values[i];
    const double wanted = expected.values[i];
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) continue;
    if (std::abs(got - wanted) <= tolerance * scale) continue;
    return fmt::format("element {} of {} is {}, not {}", i, detail::to_string(expected.shape), got,
                       wanted);
  }
  return {};
}

}  // namespace convoy::test
