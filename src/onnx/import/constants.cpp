// Operators that make values out of attributes and sizes.
#include <algorithm>

#include "base/errors.hpp"
#include "onnx/import/formulas.hpp"
#include "onnx/import/rearrange.hpp"
#include "onnx/import/rules.hpp"
#include "ops/sized.hpp"

namespace convoy::detail::onnx::importing {
namespace {

template <class Number>
Value listed(ElementType type, const std::vector<Number>& numbers) {
  return {type, {std::ssize(numbers)}, Sizes(numbers.begin(), numbers.end())};
}

Values translate_constant(const Step& step) {
  if (const auto* array = step.attribute<Array>("value")) return {Value(*array)};
  if (const auto* one = step.attribute<float>("value_float"))
    return {{ElementType::f32, {}, {*one}}};
  if (const auto* one = step.attribute<int64_t>("value_int"))
    return {{ElementType::i64, {}, {*one}}};
  if (const auto* list = step.attribute<std::vector<float>>("value_floats"))
    return {listed(ElementType::f32, *list)};
  if (const auto* list = step.attribute<Shape>("value_ints"))
    return {listed(ElementType::i64, *list)};
  fail("it has no value");
}

/// PyTorch stores equal weights once, and gives the others their names through this.
Values translate_identity(const Step& step) {
  Value same = step.input();
  same.name = step.node.outputs.front();
  return {same};
}

Values translate_shape(const Step& step) {
  const Sizes sizes = step.input().sizes();
  const SlicePositions axes(step.integer("start", 0), step.integer("end", to_end), 1,
                            std::ssize(sizes));
  const auto first = sizes.begin() + axes.first;
  return {listed(ElementType::i64, Sizes(first, first + axes.count))};
}

Values translate_size(const Step& step) {
  return {{ElementType::i64, {}, {product_of(step.input().sizes())}}};
}

Value expanded(const Step& step, const Value& x, const Sizes& sizes) {
  const Shape shape = broadcast_shapes(x.shape(), example_shape(sizes));
  if (are_fixed(sizes) && folds({&x, 1}, shape)) return x.broadcast(shape);
  return {apply_sized(BroadcastTo{}, {step.operand(x)}, sizes), x.type};
}

Values translate_constant_of_shape(const Step& step) {
  const auto* given = step.attribute<Array>("value");
  const Value value = given ? Value(*given) : Value(ElementType::f32, {}, {0});
  return {expanded(step, value.with_shape({}), step.sizes(0))};
}

Values translate_tile(const Step& step) {
  const Sizes repeats = step.sizes(1);
  Value y = step.input();
  if (std::ssize(repeats) != y.rank())
    fail("it has {} repeats for {} axes", repeats.size(), y.rank());
  for (size_t axis = 0; axis < repeats.size(); ++axis) {
    if (repeats[axis].is_always(1)) continue;
    Sizes sizes = y.sizes();
    const std::span<const Size> all(sizes);
    const Value runs = reshaped(y, {product_of(all.first(axis)), 1, product_of(all.subspan(axis))});
    sizes[axis] = sizes[axis] * repeats[axis];
    y = reshaped(expanded(step, runs, {repeats[axis], 1}), sizes);
  }
  return {y};
}

Values translate_range(const Step& step) {
  const ElementType type = step.input().type;
  const Size start = step.scalar(0);
  const Size delta = step.scalar(2);
  if (delta.example() == 0) fail("its step is 0");
  const Size count = maximum(ceiled((step.scalar(1) - start) / delta), 0);
  const Shape shape{count.whole_example()};
  const Value ends(ElementType::f64, {2}, {start, delta});
  if (count.is_fixed() && folds({&ends, 1}, shape)) {
    Sizes elements(shape[0]);
    for (size_t i = 0; i < elements.size(); ++i) elements[i] = start + i * delta;
    return {{type, shape, elements}};
  }
  if (count.is_fixed()) fail("a range of {} numbers is too long", count.example());

  const Tensor steps =
      delta.is_always(1) ? counted_to(count) : counted_to(count) * step.target.scalar_of(delta);
  return {start.is_always(0) ? steps : steps + step.target.scalar_of(start)};
}

}  // namespace

void add_constant_rules(Rules& rules) {
  rules["Constant"] = {translate_constant,
                       {"value", "value_float", "value_floats", "value_int", "value_ints"}};
  rules["Identity"] = {translate_identity};
  rules["Shape"] = {translate_shape, {"start", "end"}};
  rules["Size"] = {translate_size};
  rules["ConstantOfShape"] = {translate_constant_of_shape, {"value"}};
  rules["Expand"] = {
      [](const Step& step) { return Values{expanded(step, step.input(), step.sizes(1))}; }};
  rules["Tile"] = {translate_tile};
  rules["Range"] = {translate_range};
}

}  // namespace convoy::detail::onnx::importing
