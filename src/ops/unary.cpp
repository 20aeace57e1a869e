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
Tensor operator/(const Tensor& a, double b) { return map(a, Quotient{b}); }
Tensor operator+(double a, const Tensor& b) { return b + a; }
Tensor operator-(double a, const Tensor& b) { return map(b, Affine{-1, a}); }
Tensor operator*(double a, const Tensor& b) { return b * a; }
Tensor operator/(double a, const Tensor& b) { return map(b, Reciprocal{}) * a; }
Tensor operator-(const Tensor& a) { return a * -1; }

Tensor relu(const Tensor& x) { return map(x, Relu{}); }
Tensor gelu(const Tensor& x) { return map(x, Gelu{}); }
Tensor exp(const Tensor& x) { return map(x, Exp{}); }
Tensor log(const Tensor& x) { return map(x, Log{}); }
Tensor sqrt(const Tensor& x) { return map(x, Sqrt{}); }
Tensor square(const Tensor& x) { return map(x, Square{}); }
Tensor abs(const Tensor& x) { return map(x, Abs{}); }
Tensor silu(const Tensor& x) { return map(x, Silu{}); }
Tensor sigmoid(const Tensor& x) { return map(x, Sigmoid{}); }
Tensor tanh(const Tensor& x) { return map(x, Tanh{}); }
Tensor hardsigmoid(const Tensor& x) { return map(x, HardSigmoid{}); }
Tensor hardswish(const Tensor& x) { return map(x, HardSwish{}); }
Tensor softplus(const Tensor& x) { return map(x, Softplus{}); }
Tensor normal_cdf(const Tensor& x) { return map(x, NormalCdf{}); }
Tensor normal_quantile(const Tensor& x) { return map(x, NormalQuantile{}); }
Tensor leaky_relu(const Tensor& x, double slope) { return map(x, LeakyRelu{slope}); }
Tensor elu(const Tensor& x, double alpha) { return map(x, Elu{alpha}); }
Tensor clamp(const Tensor& x, double low, double high) { return map(x, Clamp{low, high}); }
Tensor clamp01(const Tensor& x) { return clamp(x, 0, 1); }
Tensor logistic_output(const Tensor& x) { return map(x, LogisticOutput{}); }

}  // namespace convoy
