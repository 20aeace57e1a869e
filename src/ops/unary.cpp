#include "ops/unary.hpp"

#include "convoy/ops.hpp"
#include "ops/checks.hpp"

namespace convoy {

using namespace detail;

TensorType detail::infer_unary(const TensorType& x) {
  require_float(x, "input");
  return x;
}

namespace {

template <class Formula>
Tensor map(const Tensor& x, const Formula& formula) {
  return apply_op(Unary<Formula>{formula}, x);
}

}  // namespace

Tensor operator+(const Tensor& a, double b) { return map(a, Affine{1, b}); }
Tensor operator-(const Tensor& a, double b) { return a + -b; }
Tensor operator*(const Tensor& a, double b) { return map(a, Affine{b, 0}); }
Tensor operator/(const Tensor& a, double b) { return a * (1 / b); }
Tensor operator+(double a, const Tensor& b) { return b + a; }
Tensor operator-(double a, const Tensor& b) { return map(b, Affine{-1, a}); }
Tensor operator*(double a, const Tensor& b) { return b * a; }
Tensor operator-(const Tensor& a) { return a * -1; }

Tensor relu(const Tensor& x) { return map(x, Relu{}); }
Tensor gelu(const Tensor& x) { return map(x, Gelu{}); }

}  // namespace convoy
