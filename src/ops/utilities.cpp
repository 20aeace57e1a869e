// Array utilities that are compositions, and questions whose answers come to the host.
#include <cmath>

#include "convoy/ops.hpp"
#include "ops/binary.hpp"
#include "ops/checks.hpp"
#include "ops/convert.hpp"
#include "ops/linear.hpp"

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

Tensor is_equal(const Tensor& a, const Tensor& b) {
  return apply_op(IsEqual{}, a.to(DType::f64), b.to(DType::f64));
}

Tensor is_value(const Tensor& x, double value) {
  return is_equal(x, Tensor::full({}, value, DType::f64, x.device()));
}

bool everywhere(const Tensor& mask) { return amin(mask).item() > 0; }

/// Whether the two can be compared at all. Throws if they are on different devices.
bool are_comparable(std::string_view function, const Tensor& a, const Tensor& b) {
  if (a.device() != b.device()) require_alike(function, a, b);
  return a.shape() == b.shape();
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

int64_t count_correct(const Tensor& scores, const Tensor& labels) {
  if (scores.rank() != 2 || labels.shape() != Shape{scores.dim(0)} ||
      labels.device() != scores.device()) {
    refuse("count_correct", "{} on {} does not have a label for each row of {} on {}",
           type_of(labels), labels.device(), type_of(scores), scores.device());
  }
  return std::llround(sum(is_equal(argmax(scores), labels)).item());
}

double accuracy(const Tensor& scores, const Tensor& labels) {
  return static_cast<double>(count_correct(scores, labels)) / static_cast<double>(labels.size());
}

bool equal(const Tensor& a, const Tensor& b) {
  return are_comparable("equal", a, b) && everywhere(is_equal(a, b));
}

bool allclose(const Tensor& a, const Tensor& b, double rtol, double atol) {
  if (!are_comparable("allclose", a, b)) return false;
  const Tensor wide = b.to(DType::f64);
  const Tensor excess = relu(abs(a.to(DType::f64) - wide) - (atol + rtol * abs(wide)));
  // Equal infinities have no difference to measure.
  return everywhere(is_value(excess, 0) + is_equal(a, b));
}

Summary summary(const Tensor& x) {
  const Tensor wide = x.to(DType::f64);
  const double largest = amax(wide).item();
  return {largest, amin(wide).item(), mean(wide).item(), std::isnan(largest),
          amax(is_value(abs(wide), INFINITY)).item() > 0};
}

}  // namespace convoy
