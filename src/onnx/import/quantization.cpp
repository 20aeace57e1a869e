// QuantizeLinear and DequantizeLinear. A pair of them on 8 bits becomes FakeQuantize, and symmetric
// weights of 8 bits stay levels, so that the CPU can multiply integers. Any other form is computed
// as ONNX defines it, in floats.
#include "ops/quantization.hpp"
#include "base/errors.hpp"
#include "onnx/elements.hpp"
#include "onnx/import/formulas.hpp"
#include "onnx/import/rules.hpp"
#include "ops/convert.hpp"

namespace convoy::detail::onnx::importing {
namespace {

/// A node's scales and zero points, in a shape that broadcasts over its input.
class LevelGrid {
 public:
  explicit LevelGrid(const Step& step)
      : step_(step),
        scales_(step.input(1)),
        zero_points_(step.has(2) ? step.input(2) : Value(ElementType::u8, {}, {0})) {
    if (step.integer("block_size", 0) != 0) fail("scales for blocks are not supported");
    if (!is_floating(scales_.type)) fail("its scale is of {}", element_name(scales_.type));
    if (step.has(2) && zero_points_.size() != scales_.size())
      fail("it has {} scales and {} zero points", scales_.size(), zero_points_.size());
    if (scales_.size() == 1) return;
    const Shape& shape = step.input().shape();
    axis = axis_within(step.integer("axis", 1), std::ssize(shape));
    if (scales_.shape() != Shape{shape[axis]})
      fail("its scales, {}, do not suit axis {} of {}", to_string(scales_.shape()), axis,
           to_string(shape));
    along_.assign(shape.size() - axis, 1);
    along_.front() = shape[axis];
  }

  size_t axis = 0;

  [[nodiscard]] bool is_constant() const {
    return scales_.is_constant() && zero_points_.is_constant();
  }
  [[nodiscard]] bool is_one_for_all() const { return is_constant() && scales_.size() == 1; }
  [[nodiscard]] const std::vector<double>& scales() const { return scales_.numbers(); }
  [[nodiscard]] const std::vector<double>& zero_points() const { return zero_points_.numbers(); }
  [[nodiscard]] Tensor scale_tensor() const { return spread(scales_); }
  [[nodiscard]] Tensor zero_point_tensor() const { return spread(zero_points_).to(DType::f64); }

  /// The constant input with `formula(number, scale, zero_point)` applied, under its own name.
  template <class Formula>
  [[nodiscard]] Value applied(ElementType type, const Formula& formula) const {
    const Value& x = step_.input();
    std::vector<double> numbers = x.numbers();
    const int64_t stride = along_.empty() ? 1 : stride_along(x.shape(), axis);
    for (size_t i = 0; i < numbers.size(); ++i) {
      const size_t place = i / stride % scales().size();
      numbers[i] =
          formula(numbers[i], scales()[place], zero_points()[place % zero_points().size()]);
    }
    Value result(array_from(type, x.shape(), numbers));
    result.name = x.name;
    return result;
  }

 private:
  [[nodiscard]] Tensor spread(const Value& value) const {
    return reshape_exactly(step_.target.tensor_of(value), value.size() == 1 ? Shape{} : along_);
  }

  const Step& step_;
  Value scales_, zero_points_;
  Shape along_;
};

Values translate_quantize(const Step& step) {
  step.require_floats();
  const LevelGrid grid(step);
  const ElementType asked = element_type_numbered(step.integer("output_dtype", 0));
  const ElementType type = step.has(2)                 ? step.input(2).type
                           : step.flag("output_dtype") ? asked
                                                       : ElementType::u8;
  if (!is_integer(type) || element_bytes(type) > 2)
    fail("levels of {} are not supported", element_name(type));
  const std::pair<double, double> range = range_of(type);
  if (step.input().is_constant() && grid.is_constant()) {
    return {grid.applied(type, [&](double x, double scale, double zero_point) {
      const double level = std::nearbyint(static_cast<float>(x / scale)) + zero_point;
      return std::fmin(std::fmax(level, range.first), range.second);
    })};
  }
  // A sum with this keeps no fraction, and rounds ties to even.
  constexpr double shifter = 0x1.8p52;
  const Tensor x = step.tensor();
  const Tensor whole = ((x / grid.scale_tensor().to(x.dtype())).to(DType::f64) + shifter) - shifter;
  Value levels(clamp(whole + grid.zero_point_tensor(), range.first, range.second), type);
  if (grid.is_one_for_all() && element_bytes(type) == 1)
    levels.unrounded = {x, grid.scales().front(), grid.zero_points().front()};
  return {levels};
}

Values translate_dequantize(const Step& step) {
  const Value& x = step.input();
  if (!is_integer(x.type)) fail("levels of {} are not supported", element_name(x.type));
  const LevelGrid grid(step);
  const ElementType type = step.flag("output_dtype")
                               ? element_type_numbered(step.integer("output_dtype"))
                               : step.input(1).type;
  if (!is_floating(type)) fail("a result of {} is not supported", element_name(type));
  if (const auto& before = x.unrounded;
      before && element_bytes(x.type) == 1 && grid.is_one_for_all() &&
      before->scale == grid.scales().front() && before->zero_point == grid.zero_points().front()) {
    const Unary<FakeQuantize> rounding{
        {before->scale, before->zero_point - range_of(x.type).first}};
    return {{apply_op(rounding, before->tensor), type}};
  }
  if (!x.is_constant() || !grid.is_constant()) {
    const Tensor scale = grid.scale_tensor();
    return {{(step.tensor() - grid.zero_point_tensor()).to(scale.dtype()) * scale, type}};
  }
  const auto is_central = [&](double zero_point) {
    return zero_point - range_of(x.type).first == Dequantize::zero_point;
  };
  const StoredWeights* stored = x.stored();
  if (!stored || stored->is_transposed || stored->array.type != x.type || x.size() == 0 ||
      !std::ranges::all_of(grid.zero_points(), is_central)) {
    Value floats = grid.applied(
        ElementType::f32,
        [](double level, double scale, double zero_point) { return (level - zero_point) * scale; });
    floats.type = type;
    return {floats};
  }
  Value weights(type, StoredWeights{stored->array, false, grid.scales(), grid.axis});
  weights.name = x.name.substr(0, x.name.rfind(Dequantize::levels_suffix));
  return {weights};
}

}  // namespace

void add_quantization_rules(Rules& rules) {
  // `saturate` concerns only 8-bit floats.
  rules["QuantizeLinear"] = {translate_quantize,
                             {"axis", "block_size", "output_dtype", "saturate"}};
  rules["DequantizeLinear"] = {translate_dequantize, {"axis", "block_size", "output_dtype"}};
}

}  // namespace convoy::detail::onnx::importing
