#include "onnx/import/size.hpp"

#include <algorithm>
#include <numeric>

#include "base/errors.hpp"

namespace convoy::detail::onnx::importing {
namespace {

bool is_same_traced(const Tensor& a, const Tensor& b) {
  return data_of(a).is_traced() && data_of(b).is_traced() && data_of(a).value == data_of(b).value;
}

}  // namespace

Size Size::of(const Tensor& x, size_t axis) {
  Size size = x.shape().at(axis);
  if (data_of(x).is_traced()) size.terms_ = std::make_shared<Terms>(Terms{Measure{x, axis}});
  return size;
}

Size Size::calculated(Arithmetic operation, const Size& a, const Size& b) {
  Size result = calculate(operation, a.example_, b.example_);
  if (a.is_fixed() && b.is_fixed()) return result;
  Terms terms;
  a.append_to(terms);
  if (!is_unary(operation)) b.append_to(terms);
  terms.emplace_back(operation);
  // A formula that uses its last step twice doubles with each.
  constexpr size_t most_terms = 4096;
  if (terms.size() > most_terms) fail("its shape arithmetic has more than {} terms", most_terms);
  result.terms_ = std::make_shared<Terms>(std::move(terms));
  return result;
}

void Size::append_to(Terms& terms) const {
  if (is_fixed()) {
    terms.emplace_back(example_);
  } else {
    terms.insert(terms.end(), terms_->begin(), terms_->end());
  }
}

bool Size::is_size_of(const Tensor& x, size_t axis) const {
  if (is_fixed() || terms_->size() != 1) return false;
  const auto& measure = std::get<Measure>(terms_->front());
  return measure.axis == axis && is_same_traced(measure.tensor, x);
}

std::string Size::stored(Tensors& operands) const {
  if (is_fixed()) return formula_text({example_});
  SizeFormula formula;
  for (const auto& term : *terms_) {
    if (const auto* measure = std::get_if<Measure>(&term)) {
      const auto is_measured = [&](const Tensor& x) { return is_same_traced(x, measure->tensor); };
      const size_t operand = std::ranges::find_if(operands, is_measured) - operands.begin();
      if (operand == operands.size()) operands.push_back(measure->tensor);
      formula.emplace_back(OperandSize{operand, measure->axis});
    } else if (const auto* number = std::get_if<double>(&term)) {
      formula.emplace_back(*number);
    } else {
      formula.emplace_back(std::get<Arithmetic>(term));
    }
  }
  return formula_text(formula);
}

Size operator+(const Size& a, const Size& b) {
  if (a.is_always(0)) return b;
  return b.is_always(0) ? a : Size::calculated(Arithmetic::add, a, b);
}

Size operator-(const Size& a, const Size& b) {
  return b.is_always(0) ? a : Size::calculated(Arithmetic::subtract, a, b);
}

Size operator*(const Size& a, const Size& b) {
  if (a.is_always(1)) return b;
  return b.is_always(1) ? a : Size::calculated(Arithmetic::multiply, a, b);
}

Size operator/(const Size& a, const Size& b) {
  return b.is_always(1) ? a : Size::calculated(Arithmetic::divide, a, b);
}

Sizes sizes_of(const Tensor& x) {
  Sizes sizes(x.rank());
  for (size_t axis = 0; axis < sizes.size(); ++axis) sizes[axis] = Size::of(x, axis);
  return sizes;
}

Size product_of(std::span<const Size> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), Size(1), std::multiplies{});
}

bool are_fixed(std::span<const Size> sizes) { return std::ranges::all_of(sizes, &Size::is_fixed); }

Shape example_shape(std::span<const Size> sizes) {
  Shape shape(sizes.size());
  std::ranges::transform(sizes, shape.begin(), &Size::whole_example);
  return shape;
}

}  // namespace convoy::detail::onnx::importing
