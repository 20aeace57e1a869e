// The numbers of shape arithmetic.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "graph/trace.hpp"
#include "ops/size_formula.hpp"

namespace convoy::detail::onnx::importing {

/// A fixed number, or a formula of the sizes of traced tensors, which differs from plan to plan.
class Size {
 public:
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Size(Number number) : example_(static_cast<double>(number)) {}
  Size() = default;
  static Size of(const Tensor& x, size_t axis);
  /// For an operation on one number, b is ignored.
  static Size calculated(Arithmetic operation, const Size& a, const Size& b = 0);

  /// What it is for the input that is being traced.
  [[nodiscard]] double example() const { return example_; }
  [[nodiscard]] int64_t whole_example() const { return whole_number(example_); }
  [[nodiscard]] bool is_fixed() const { return terms_ == nullptr; }
  [[nodiscard]] bool is_always(double number) const { return is_fixed() && example_ == number; }
  [[nodiscard]] int64_t term_count() const { return is_fixed() ? 0 : std::ssize(*terms_); }
  [[nodiscard]] bool is_size_of(const Tensor& x, size_t axis) const;

  /// As an operator stores it. The tensors that it measures join the operands.
  [[nodiscard]] std::string stored(Tensors& operands) const;

 private:
  struct Measure {
    Tensor tensor;
    size_t axis;
  };
  using Terms = std::vector<std::variant<double, Measure, Arithmetic>>;

  void append_to(Terms& terms) const;

  double example_ = 0;
  std::shared_ptr<const Terms> terms_;
};
using Sizes = std::vector<Size>;

Size operator+(const Size& a, const Size& b);
Size operator-(const Size& a, const Size& b);
Size operator*(const Size& a, const Size& b);
Size operator/(const Size& a, const Size& b);

Sizes sizes_of(const Tensor& x);
Size product_of(std::span<const Size> sizes);
bool are_fixed(std::span<const Size> sizes);
Shape example_shape(std::span<const Size> sizes);

/// Applies one of the operators of ops/sized.hpp.
template <class Definition>
Tensor apply_sized(Definition op, Tensors operands, const Sizes& sizes) {
  for (const Size& size : sizes) op.sizes.push_back(size.stored(operands));
  return apply_all(op, operands).front();
}

}  // namespace convoy::detail::onnx::importing
