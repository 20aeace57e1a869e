// Questions about tensors, whose answers come to the host.
#include <cmath>

#include "convoy/ops.hpp"
#include "ops/binary.hpp"
#include "ops/checks.hpp"

namespace convoy {

using namespace detail;

namespace {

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
