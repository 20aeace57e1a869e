#include "onnx/import/rules.hpp"

#include <cmath>
#include <numbers>

#include "convoy/ops.hpp"

#include "ops/conv.hpp"
#include "ops/convert.hpp"
#include "ops/linear.hpp"
#include "ops/sized.hpp"
#include "ops/unary.hpp"

namespace convoy::detail::onnx::importing {
namespace {

/// It lasts until the next node is traced.
const detail::Node* traced_maker(const Tensor& x) {
  return data_of(x).is_traced() ? Trace::current()->graph().producer(data_of(x).value) : nullptr;
}

template <class Definition>
const Definition* maker_as(const Tensor& x) {
  const detail::Node* maker = traced_maker(x);
  return maker ? maker->op.as<Definition>() : nullptr;
}

Tensor first_source(const Tensor& x) {
  return Trace::current()->tensor_of(traced_maker(x)->inputs.front());
}

/// scale * of + shift
struct Line {
  Tensor of;
  double scale = 1;
  double shift = 0;
};

/// Looks back through a few sums, products and quotients with numbers.
Line as_line(const Tensor& x) {
  Line line{x};
  for (int depth = 0; depth < 3; ++depth, line.of = first_source(line.of)) {
    if (const auto* affine = maker_as<Unary<Affine>>(line.of)) {
      line.shift += line.scale * affine->shift;
      line.scale *= affine->scale;
    } else if (const auto* quotient = maker_as<Unary<Quotient>>(line.of)) {
      line.scale /= quotient->divisor;
    } else {
      break;
    }
  }
  return line;
}

/// A linear layer along the last of several axes is a product between two reshapes.
bool ends_linear_layer(const Tensor& x) {
  return (maker_as<Reshape>(x) || maker_as<ReshapeTo>(x)) && x.rank() > 0 &&
         maker_as<Matmul>(first_source(x)) && first_source(x).dim(1) == x.dim(-1);
}

}  // namespace

std::optional<Tensor> as_gated_activation(const Tensor& x, const Tensor& gate) {
  if (!data_of(x).is_traced()) return {};
  const auto is_x = [&](const Tensor& other) { return data_of(other).value == data_of(x).value; };
  if (maker_as<Unary<Sigmoid>>(gate) && is_x(first_source(gate))) return silu(x);
  if (maker_as<Unary<HardSigmoid>>(gate) && is_x(first_source(gate))) return hardswish(x);

  // gelu(x) = x * (1 + erf(x / sqrt(2))) / 2, and exporters differ in when they halve.
  const Line outer = as_line(gate);
  if (!maker_as<Unary<Erf>>(outer.of) || outer.scale != outer.shift) return {};
  const Line inner = as_line(first_source(outer.of));
  if (!is_x(inner.of) || inner.shift != 0 || std::abs(inner.scale * std::numbers::sqrt2 - 1) > 1e-7)
    return {};
  return times_number(gelu(x), 2 * outer.scale);
}

Tensor times_number(const Tensor& x, double factor) {
  if (factor == 1) return x;
  const auto* earlier = maker_as<Unary<Affine>>(x);
  const bool undoes = earlier && earlier->shift == 0 && earlier->scale * factor == 1;
  return undoes ? first_source(x) : x * factor;
}

std::optional<Tensor> as_bias(const Step& step, const Tensor& x, const Value& addend) {
  if (ends_linear_layer(x) && addend.is_constant() && addend.shape() == Shape{x.dim(-1)})
    return x + step.weight(addend);
  const bool is_layer = maker_as<Matmul>(x) || maker_as<Conv2d>(x) || maker_as<ConvTranspose2d>(x);
  if (!is_layer || !addend.is_constant() || addend.rank() == 0) return {};
  Shape per_channel(x.rank(), 1);
  per_channel[1] = x.dim(1);
  if (addend.size() != x.dim(1) || broadcast_shapes(addend.shape(), per_channel) != per_channel)
    return {};
  const LayerScope scope(traced_maker(x)->layer);
  return add_bias(x, step.weight(addend.with_shape({x.dim(1)})));
}

}  // namespace convoy::detail::onnx::importing
