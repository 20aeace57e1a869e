// Array utilities that are compositions.
#include <cmath>

#include "convoy/ops.hpp"
#include "ops/checks.hpp"
#include "ops/operands.hpp"

namespace convoy {

using namespace detail;

namespace {

int64_t row_major_position(std::string_view function, const Tensor& x,
                           const std::vector<int64_t>& index) {
  bool exists = std::ssize(index) == x.rank();
  int64_t position = 0;
  for (int64_t axis = 0; exists && axis < x.rank(); ++axis) {
    exists = index[axis] >= 0 && index[axis] < x.dim(axis);
    if (exists) position = position * x.dim(axis) + index[axis];
  }
  if (!exists) refuse(function, "{} has no element {}", type_of(x), to_string(index));
  return position;
}

template <class Change>
Tensor with_element(std::string_view function, const Tensor& x, const std::vector<int64_t>& index,
                    const Change& change) {
  const int64_t position = row_major_position(function, x, index);
  const Tensor flat = reshape(x, {-1});
  const Tensor changed = change(slice(flat, 0, position, position + 1));
  return reshape(concat({slice(flat, 0, 0, position), changed, slice(flat, 0, position + 1)}, 0),
                 x.shape());
}

}  // namespace

Tensor eye(int64_t size, DType dtype, Device device) {
  std::vector<uint8_t> values(TensorType(dtype, {size, size}).size());
  for (int64_t i = 0; i < size; ++i) values[i * size + i] = 1;
  return Tensor::from_values({size, size}, values, device).to(dtype);
}

Tensor trace(const Tensor& matrix) {
  if (matrix.rank() != 2) refuse("trace", "{} is not a matrix", type_of(matrix));
  const int64_t columns = matrix.dim(1);
  const int64_t end = std::min(matrix.dim(0), columns) * columns;
  return sum(slice(reshape(matrix, {-1}), 0, 0, end, columns + 1));
}

Tensor sum_squares(const Tensor& x) { return sum(square(widened(x))); }

Tensor max_abs(const Tensor& x) { return clamp(amax(abs(x)), 0, INFINITY); }

Tensor mean_rows(const Tensor& x) {
  if (x.rank() != 2) refuse("mean_rows", "{} is not a matrix", type_of(x));
  return mean(x, {0}, true);
}

double get(const Tensor& x, const std::vector<int64_t>& index) {
  const int64_t position = row_major_position("get", x, index);
  return slice(reshape(x, {-1}), 0, position, position + 1).item();
}

Tensor set(const Tensor& x, const std::vector<int64_t>& index, double value) {
  return with_element("set", x, index, [&](const Tensor& old) { return full_like(old, value); });
}

Tensor add_at(const Tensor& x, const std::vector<int64_t>& index, double value) {
  return with_element("add_at", x, index, [&](const Tensor& old) { return old + value; });
}

}  // namespace convoy
