// What flows along the edges of an ONNX graph while it is translated.
#pragma once

#include <functional>
#include <map>

#include "onnx/file.hpp"
#include "onnx/import/size.hpp"
#include "onnx/import/stored_weights.hpp"

namespace convoy::detail::onnx::importing {

/// Either a tensor that the device computes, or numbers that are known on the host: constants, and
/// the sizes that shape arithmetic makes of them.
class Value {
 public:
  /// Stands for an optional input that is absent.
  Value() = default;
  /// An undefined type becomes that of the node's first input.
  Value(Tensor tensor, ElementType type = ElementType::undefined);
  Value(ElementType type, Shape shape, const Sizes& elements);
  explicit Value(const Array& array);
  Value(ElementType type, StoredWeights stored);

  [[nodiscard]] bool is_absent() const { return !tensor_.defined() && !is_known(); }
  [[nodiscard]] bool is_known() const { return numbers_ || stored_; }
  /// Known, and the same in every plan.
  [[nodiscard]] bool is_constant() const { return is_known() && formulas_.empty(); }

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] int64_t rank() const { return std::ssize(shape_); }
  [[nodiscard]] int64_t size() const;
  /// The shape, as it is in any plan.
  [[nodiscard]] Sizes sizes() const;

  /// The numbers and the terms of formulas that it holds on the host.
  [[nodiscard]] int64_t host_count() const;

  /// Undefined if the value is known.
  [[nodiscard]] const Tensor& computed() const { return tensor_; }

  // For a known value. Elements count in row-major order.

  [[nodiscard]] Size at(int64_t index) const;
  [[nodiscard]] Sizes elements() const;
  const std::vector<double>& numbers() const;
  /// Null unless it is a constant of several axes that is still as the file has it.
  [[nodiscard]] const StoredWeights* stored() const { return stored_.get(); }
  [[nodiscard]] Value with_shape(const Shape& shape) const;
  /// Element i of the result is element `source(i)` of this.
  [[nodiscard]] Value rearranged(const Shape& shape,
                                 const std::function<int64_t(int64_t)>& source) const;
  [[nodiscard]] Value permuted(const std::vector<int64_t>& order) const;
  [[nodiscard]] Value broadcast(const Shape& shape) const;

  ElementType type = ElementType::undefined;
  /// A constant that is only reshaped or transposed keeps its initializer's name.
  std::string name;

  /// What QuantizeLinear has made levels of, by one scale and one zero point.
  struct Unrounded {
    Tensor tensor;
    double scale, zero_point;
  };
  std::optional<Unrounded> unrounded;

 private:
  [[nodiscard]] Value strided(const Shape& shape, const Dims& strides) const;

  Shape shape_;
  Tensor tensor_;
  std::shared_ptr<const StoredWeights> stored_;
  /// Those of stored weights are decoded when they are first asked for.
  mutable std::shared_ptr<const std::vector<double>> numbers_;
  /// The elements that are not fixed, by index.
  std::map<int64_t, Size> formulas_;
};
using Values = std::vector<Value>;

/// Throws for a shape that no tensor can have.
int64_t count_elements(const Shape& shape);
Shape broadcast_shapes(const Shape& a, const Shape& b);

/// Whether a result of this shape can be worked out on the host: the operands are known, and it is
/// small. Any other is left to the device, which allocates nothing until a plan runs.
bool folds(std::span<const Value> operands, const Shape& result);

}  // namespace convoy::detail::onnx::importing
