#include "onnx/import/step.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "graph/shared_constants.hpp"
#include "onnx/elements.hpp"
#include "ops/convert.hpp"
#include "ops/quantization.hpp"
#include "ops/sized.hpp"

namespace convoy::detail::onnx::importing {

void State::add(const std::string& name, const Tensor& tensor, Role role) {
  // A network's own values have names that start with '%'.
  const std::string stem = name.empty() || name.starts_with('%') ? "_" + name : name;
  std::string unique = stem;
  while (uses_.contains(unique)) unique = fmt::format("{}_{}", stem, ++uses_[stem]);
  uses_[unique] = 1;
  entries_.push_back({{unique, tensor}, role});
}

DType Target::dtype_for(ElementType type) const {
  if (type == ElementType::f64) return doubles;
  return is_integer(type) ? DType::f64 : DType::f32;
}

Tensor Target::tensor_of(const Value& value) const {
  if (!value.is_known()) return value.computed();
  const DType dtype = dtype_for(value.type);
  if (!value.is_constant())
    return reshape_exactly(apply_sized(SizeValues{}, {}, value.elements()), value.shape())
        .to(dtype);
  const StoredWeights* stored = value.stored();
  if (stored && stored->array.type == ElementType::f32 && dtype == DType::f32) {
    const Tensor weights = stored->floats(value.shape(), device);
    // A graph that only runs is translated anew for each size, and never writes its weights.
    return network ? weights : shared_constant(weights);
  }
  const std::vector<double>& numbers = value.numbers();
  if (dtype == DType::f64) return Tensor::from_values(value.shape(), numbers, device);
  return Tensor::from_values(value.shape(), std::vector<float>(numbers.begin(), numbers.end()),
                             device);
}

Tensor Target::result_of(const Value& value) const {
  switch (value.type) {
    case ElementType::u8: return tensor_of(value).to(DType::u8);
    case ElementType::u16: return tensor_of(value).to(DType::u16);
    case ElementType::i32: return tensor_of(value).to(DType::i32);
    default:
      return tensor_of(value).to(is_integer(value.type) ? DType::i64 : dtype_for(value.type));
  }
}

Tensor Target::scalar_of(const Size& size) const {
  return tensor_of({ElementType::i64, {}, {size}});
}

bool is_named_as_weight(std::string_view name) {
  constexpr std::array endings{"weight", "bias", "gamma", "beta", "layer_scale"};
  const std::string_view last = name.substr(name.rfind('.') + 1);
  return std::ranges::count(endings, last) > 0;
}

size_t axis_within(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) fail("there is no axis {} among {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

bool Step::has(size_t index) const { return index < inputs_.size() && !inputs_[index].is_absent(); }

const Value& Step::input(size_t index) const {
  if (!has(index)) fail("its input {} is missing", index);
  return inputs_[index];
}

bool Step::wants_output(size_t index) const {
  return index < node.outputs.size() && !node.outputs[index].empty();
}

void Step::require_floats() const {
  if (!is_floating(input(0).type)) fail("it is not supported for {}", element_name(input(0).type));
}

Tensor Step::floats() const {
  require_floats();
  return tensor(0);
}

Tensor Step::pictures() const {
  if (input().rank() != 4)
    fail("it is supported only in 2-D, and its input has the shape {}", to_string(input().shape()));
  return floats();
}

Tensor Step::held(const Value& value, State::Role role) const {
  Tensor tensor = target.tensor_of(value);
  if (target.network && value.is_constant() && is_floating(value.type))
    target.network->add(value.name, tensor, role);
  return tensor;
}

Tensor Step::weight(size_t index, bool transposed) const {
  const Value& value = input(index);
  if (!value.is_constant()) return transposed ? transpose(tensor(index)) : tensor(index);
  const auto make = [&] { return weight(transposed ? value.permuted({1, 0}) : value); };
  if (!target.network || value.rank() < 2) return make();
  Tensor& shared = target.network->shared[{node.inputs[index], transposed}];
  if (!shared.defined()) shared = make();
  return shared;
}

Tensor Step::weight(const Value& value) const {
  const StoredWeights* stored = value.stored();
  if (!stored || !stored->suits_dequantize() || target.dtype_for(value.type) != DType::f32)
    return held(value, State::Role::parameter);
  const Tensor levels = stored->levels(target.device);
  const Tensor scales = stored->filter_scales(target.device);
  if (target.network) {
    target.network->add(value.name + std::string(Dequantize::levels_suffix), levels,
                        State::Role::buffer);
    target.network->add(value.name + std::string(Dequantize::scales_suffix), scales,
                        State::Role::buffer);
  }
  return apply_op(Dequantize{}, levels, scales);
}

Tensor Step::optional_weight(size_t index) const { return has(index) ? weight(index) : Tensor(); }

Tensor Step::buffer(size_t index) const { return held(input(index), State::Role::buffer); }

Tensor Step::operand(const Value& value) const {
  return is_named_as_weight(value.name) ? weight(value) : target.tensor_of(value);
}

Sizes Step::sizes(size_t index) const {
  const Value& value = input(index);
  if (value.is_known()) return value.elements();
  if (data_of(value.computed()).is_traced())
    fail<LateSetting>(
        "its input '{}' must follow by plain arithmetic from constants and shapes, not from the "
        "data",
        node.inputs[index]);
  const std::vector<double> numbers = value.computed().to_values<double>();
  return {numbers.begin(), numbers.end()};
}

std::vector<double> Step::constants(size_t index) const {
  std::vector<double> numbers;
  for (const Size& size : sizes(index)) {
    if (!size.is_fixed()) fail("its input '{}' must be a constant", node.inputs[index]);
    const bool is_narrow = input(index).type == ElementType::f32;
    numbers.push_back(is_narrow ? as_written(static_cast<float>(size.example())) : size.example());
  }
  return numbers;
}

Size Step::scalar(size_t index) const {
  if (input(index).size() != 1) fail("its input '{}' must be one number", node.inputs[index]);
  return sizes(index).front();
}

void Step::refuse_attribute(std::string_view key) {
  fail("its attribute '{}' is of the wrong kind", key);
}

int64_t Step::integer(std::string_view key, std::optional<int64_t> fallback) const {
  if (const auto* value = attribute<int64_t>(key)) return *value;
  if (!fallback) fail("its attribute '{}' is missing", key);
  return *fallback;
}

bool Step::flag(std::string_view key, bool fallback) const { return integer(key, fallback) != 0; }

double Step::number(std::string_view key, double fallback) const {
  const auto* value = attribute<float>(key);
  return value ? as_written(*value) : fallback;
}

std::string Step::text(std::string_view key, const std::string& fallback) const {
  const auto* value = attribute<std::string>(key);
  return value ? *value : fallback;
}

Shape Step::integers(std::string_view key, const Shape& fallback) const {
  const auto* value = attribute<Shape>(key);
  return value ? *value : fallback;
}

Sizes Step::sizes(std::string_view key, size_t index) const {
  if (has(index)) return sizes(index);
  const Shape listed = integers(key);
  return {listed.begin(), listed.end()};
}

Shape Step::integers_or_input(std::string_view key, size_t index) const {
  if (!has(index)) return integers(key);
  const std::vector<double> numbers = constants(index);
  return example_shape(Sizes(numbers.begin(), numbers.end()));
}

double Step::number_or_input(std::string_view key, size_t index, double fallback) const {
  if (!has(index)) return number(key, fallback);
  if (input(index).size() != 1) fail("its input '{}' must be one number", node.inputs[index]);
  return constants(index).front();
}

}  // namespace convoy::detail::onnx::importing
