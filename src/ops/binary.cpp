#include "ops/binary.hpp"

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/checks.hpp"
#include "ops/operands.hpp"
#include "ops/reduce.hpp"
#include "ops/unary.hpp"

namespace convoy {
namespace detail {

TensorType Broadcasting::infer(const TensorType& a, const TensorType& b) const {
  Shape shape = a.rank() >= b.rank() ? a.shape : b.shape;
  const Shape& shorter = a.rank() >= b.rank() ? b.shape : a.shape;
  auto extent = shape.rbegin();
  for (auto other = shorter.rbegin(); other != shorter.rend(); ++other, ++extent) {
    if (*extent == 1) *extent = *other;
    if (*other != 1 && *other != *extent) fail<ShapeError>("{} and {} do not broadcast", a, b);
  }
  return {common_dtype(a, b), shape};
}

void Add::gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const {
  if (back.wants(a)) back.add(a, sum_to(dy, a.shape()));
  if (back.wants(b)) back.add(b, sum_to(dy, b.shape()));
}

void Subtract::gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const {
  if (back.wants(a)) back.add(a, sum_to(dy, a.shape()));
  if (back.wants(b)) back.add(b, -sum_to(dy, b.shape()));
}

void Multiply::gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const {
  if (back.wants(a)) back.add(a, sum_to(dy * b, a.shape()));
  if (back.wants(b)) back.add(b, sum_to(dy * a, b.shape()));
}

void Divide::gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const {
  const Tensor scaled = dy / b;
  if (back.wants(a)) back.add(a, sum_to(scaled, a.shape()));
  if (back.wants(b)) back.add(b, -sum_to(scaled * back.output(0), b.shape()));
}

void Prelu::gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const {
  const Tensor passed = apply_op(UnaryGrad<Relu>{}, a, dy);
  if (back.wants(a)) back.add(a, sum_to(passed + (dy - passed) * b, a.shape()));
  if (back.wants(b)) back.add(b, sum_to((dy - passed) * a, b.shape()));
}

void Maximum::gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const {
  const Tensor to_a = dy * ((apply_op(IsLess{}, b, a) - apply_op(IsLess{}, a, b) + 1) * 0.5);
  if (back.wants(a)) back.add(a, sum_to(to_a, a.shape()));
  if (back.wants(b)) back.add(b, sum_to(dy - to_a, b.shape()));
}

// The masks give 0^b and a^0 their derivative of 0, where the formulas multiply 0 by an infinity.
void Power::gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const {
  if (back.wants(a)) {
    const Tensor derivative = b * apply_op(Power{}, a, b - 1);
    back.add(a, sum_to(dy * apply_op(Masked{}, derivative, b), a.shape()));
  }
  if (back.wants(b)) {
    back.add(b, sum_to(dy * apply_op(Masked{}, back.output(0) * log(a), a), b.shape()));
  }
}

void Remainder::gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const {
  if (back.wants(a)) back.add(a, sum_to(dy, a.shape()));
  if (back.wants(b)) back.add(b, sum_to(dy * (back.output(0) - a) / b, b.shape()));
}

void Masked::gradient(Backward& back, const Tensor& a, const Tensor& b, const Tensor& dy) const {
  if (back.wants(a)) back.add(a, sum_to(apply_op(Masked{}, dy, b), a.shape()));
}

}  // namespace detail

using namespace detail;

Tensor prelu(const Tensor& x, const Tensor& slopes) {
  const bool is_shared =
      slopes.size() == 1 && compute_type(slopes.dtype()) == compute_type(x.dtype());
  return apply_op(
      Prelu{}, x,
      is_shared ? reshape(slopes.to(x.dtype()), {}) : along_channels("prelu", slopes, x));
}

Tensor operator+(const Tensor& a, const Tensor& b) { return apply_op(Add{}, a, b); }
Tensor operator-(const Tensor& a, const Tensor& b) { return apply_op(Subtract{}, a, b); }
Tensor operator*(const Tensor& a, const Tensor& b) { return apply_op(Multiply{}, a, b); }
Tensor operator/(const Tensor& a, const Tensor& b) { return apply_op(Divide{}, a, b); }

}  // namespace convoy
