#include "onnx/import/value.hpp"

#include <algorithm>

#include "onnx/elements.hpp"
#include "ops/binary.hpp"
#include "ops/convert.hpp"
#include "ops/indexing.hpp"

namespace convoy::detail::onnx::importing {

Value::Value(Tensor tensor, ElementType type)
    : type(type), shape_(tensor.shape()), tensor_(std::move(tensor)) {}

Value::Value(ElementType type, Shape shape, const Sizes& elements)
    : type(type), shape_(std::move(shape)) {
  std::vector<double> numbers;
  for (const Size& element : elements) {
    if (!element.is_fixed()) formulas_.emplace(std::ssize(numbers), element);
    numbers.push_back(element.example());
  }
  numbers_ = std::make_shared<std::vector<double>>(std::move(numbers));
}

Value::Value(const Array& array) : type(array.type), shape_(array.shape) {
  const bool may_be_weights =
      type == ElementType::f32 || type == ElementType::i8 || type == ElementType::u8;
  if (may_be_weights && array.shape.size() > 1) {
    stored_ = std::make_shared<StoredWeights>(StoredWeights{array});
  } else {
    numbers_ = std::make_shared<std::vector<double>>(numbers_of(array));
  }
}

Value::Value(ElementType type, StoredWeights stored)
    : type(type),
      shape_(stored.array.shape),
      stored_(std::make_shared<StoredWeights>(std::move(stored))) {
  if (stored_->is_transposed) std::swap(shape_[0], shape_[1]);
}

const std::vector<double>& Value::numbers() const {
  if (!numbers_) numbers_ = std::make_shared<std::vector<double>>(stored_->numbers());
  return *numbers_;
}

int64_t Value::size() const { return count_elements(shape_); }

Sizes Value::sizes() const {
  return is_known() ? Sizes(shape_.begin(), shape_.end()) : sizes_of(tensor_);
}

int64_t Value::host_count() const {
  int64_t count = is_known() ? size() : 0;
  for (const auto& [index, formula] : formulas_) count += formula.term_count();
  return count;
}

Size Value::at(int64_t index) const {
  const auto formula = formulas_.find(index);
  return formula == formulas_.end() ? Size(numbers().at(index)) : formula->second;
}

Sizes Value::elements() const {
  Sizes all(numbers().begin(), numbers().end());
  for (const auto& [index, formula] : formulas_) all[index] = formula;
  return all;
}

Value Value::with_shape(const Shape& shape) const {
  Value result = *this;
  if (stored_) result.numbers();
  result.stored_.reset();
  result.shape_ = Reshape{shape, true}.infer({DType::f32, shape_}).shape;
  return result;
}

Value Value::rearranged(const Shape& shape, const std::function<int64_t(int64_t)>& source) const {
  Value result(type, shape, {});
  std::vector<double> numbers(count_elements(shape));
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    const Size element = at(source(i));
    numbers[i] = element.example();
    if (!element.is_fixed()) result.formulas_.emplace(i, element);
  }
  result.numbers_ = std::make_shared<std::vector<double>>(std::move(numbers));
  return result;
}

Value Value::strided(const Shape& shape, const Dims& strides) const {
  return rearranged(shape, [&](int64_t index) {
    int64_t offset = 0;
    for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
      offset += index % shape[axis] * strides.at(axis);
    return offset;
  });
}

Value Value::permuted(const std::vector<int64_t>& order) const {
  const Shape shape = Permute{order}.infer({DType::f32, shape_}).shape;
  const Dims own = row_major_strides(shape_);
  Dims strides{};
  for (size_t axis = 0; axis < order.size(); ++axis)
    strides.at(axis) = own.at(forward_axis(order[axis], rank()));
  const bool stays_stored = stored_ && order == Shape{1, 0};
  StoredWeights turned = stays_stored ? *stored_ : StoredWeights{};
  turned.is_transposed = !turned.is_transposed;
  Value result = stays_stored ? Value(type, turned) : strided(shape, strides);
  result.name = name;
  return result;
}

Value Value::broadcast(const Shape& shape) const {
  if (shape == shape_) return *this;
  const Dims own = row_major_strides(shape_);
  Dims strides{};
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] != 1) strides.at(shape.size() - shape_.size() + axis) = own.at(axis);
  }
  return strided(shape, strides);
}

int64_t count_elements(const Shape& shape) { return TensorType(DType::f32, shape).size(); }

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  return Broadcasting{}.infer({DType::f32, a}, {DType::f32, b}).shape;
}

bool folds(std::span<const Value> operands, const Shape& result) {
  constexpr int64_t most_numbers = 1 << 20;
  constexpr int64_t most_formulas = 64;
  const bool are_constant = std::ranges::all_of(operands, &Value::is_constant);
  return std::ranges::all_of(operands, &Value::is_known) &&
         count_elements(result) <= (are_constant ? most_numbers : most_formulas);
}

}  // namespace convoy::detail::onnx::importing
