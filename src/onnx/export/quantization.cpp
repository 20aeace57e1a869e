// Rounded values as pairs of QuantizeLinear and DequantizeLinear, and weights as int8.
#include "ops/quantization.hpp"

#include "base/errors.hpp"
#include "onnx/elements.hpp"
#include "onnx/export/rules.hpp"
#include "ops/unary.hpp"

namespace convoy::detail::onnx::exporting {
namespace {

using importing::array_from;

Name write_rounding(GraphBuilder& graph, const FakeQuantize& op, const Operands& x) {
  if (!suits_bytes(op))
    fail("a scale of {} and a zero point of {} cannot be exported", op.scale, op.zero_point);
  const bool is_narrow = x[0].type.dtype == DType::f32;
  const Name scale = graph.constant(array_from(ElementType::f32, {}, {op.scale}));
  const Name zero_point = graph.constant(array_from(ElementType::u8, {}, {op.zero_point}));
  const Name levels =
      graph.add("QuantizeLinear",
                {is_narrow ? x[0].name : graph.cast(x[0].name, DType::f32), scale, zero_point});
  const Name y = graph.add("DequantizeLinear", {levels, scale, zero_point});
  return is_narrow ? y : graph.to_real(y);
}

Name write_dequantize(GraphBuilder& graph, const Dequantize&, const Operands& x) {
  // Signed weights are what runtimes have fast kernels for.
  const bool is_signed = graph.is_weight(x[0].name);
  const Name levels = is_signed ? graph.signed_copy(x[0].name) : x[0].name;
  const std::vector<double> centres(x[0].type.dim(0), is_signed ? 0 : Dequantize::zero_point);
  const Name zero_points = graph.constant(
      array_from(is_signed ? ElementType::i8 : ElementType::u8, x[1].type.shape, centres));
  return graph.add("DequantizeLinear", {levels, x[1].name, zero_points}, {{"axis", int64_t{0}}});
}

}  // namespace

void add_quantization_rules(Rules& rules) {
  rules.add<Unary<FakeQuantize>>(write_rounding);
  rules.add<Dequantize>(write_dequantize);
}

}  // namespace convoy::detail::onnx::exporting
