// Einsum, as transposes, sums and stacks of matrix products.
#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "convoy/ops.hpp"
#include "onnx/import/rules.hpp"

namespace convoy::detail::onnx::importing {
namespace {

bool has_label(std::string_view labels, char label) {
  return labels.find(label) != std::string_view::npos;
}

std::string labels_that(std::string_view labels, const auto& is_such) {
  std::string chosen;
  std::ranges::copy_if(labels, std::back_inserter(chosen), is_such);
  return chosen;
}

/// A tensor with a label for each axis.
struct EinsumTerm {
  Tensor tensor;
  std::string labels;

  [[nodiscard]] Sizes sizes_along(std::string_view wanted) const {
    Sizes sizes;
    for (const char label : wanted) sizes.push_back(Size::of(tensor, labels.find(label)));
    return sizes;
  }

  [[nodiscard]] Tensor in_order(std::string_view wanted) const {
    Axes order;
    for (const char label : wanted) order.push_back(static_cast<int64_t>(labels.find(label)));
    return wanted == labels ? tensor : permute(tensor, order);
  }

  /// Summed over the axes whose labels are not `needed`.
  [[nodiscard]] EinsumTerm keeping(std::string_view needed) const {
    Axes axes;
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      if (!has_label(needed, labels[axis])) axes.push_back(static_cast<int64_t>(axis));
    }
    return {axes.empty() ? tensor : sum(tensor, axes),
            labels_that(labels, [&](char label) { return has_label(needed, label); })};
  }

  /// As a stack of matrices.
  [[nodiscard]] Tensor stacked(const std::string& stack, const std::string& rows,
                               const std::string& columns) const {
    const EinsumTerm ordered{in_order(stack + rows + columns), stack + rows + columns};
    Sizes sizes = ordered.sizes_along(stack);
    sizes.push_back(product_of(ordered.sizes_along(rows)));
    sizes.push_back(product_of(ordered.sizes_along(columns)));
    return reshaped(ordered.tensor, sizes);
  }
};

/// A label that is repeated takes a diagonal.
EinsumTerm without_repeats(EinsumTerm term) {
  for (size_t first = 0; first < term.labels.size(); ++first) {
    const char label = term.labels[first];
    const size_t second = term.labels.find(label, first + 1);
    if (second == std::string::npos) continue;
    const int64_t side = term.tensor.shape()[first];
    if (term.tensor.shape()[second] != side) fail("its axes '{}' differ in size", label);
    Axes order;
    std::string others;
    for (size_t axis = 0; axis < term.labels.size(); ++axis) {
      if (axis == first || axis == second) continue;
      order.push_back(static_cast<int64_t>(axis));
      others += term.labels[axis];
    }
    order.insert(order.end(), {static_cast<int64_t>(first), static_cast<int64_t>(second)});
    const Tensor squares = permute(term.tensor, order);
    Sizes sizes = sizes_of(squares);
    sizes.pop_back();
    sizes.back() = side * side;
    return without_repeats(
        {slice(reshaped(squares, sizes), -1, 0, to_end, side + 1), others + label});
  }
  return term;
}

EinsumTerm contracted(const EinsumTerm& left, const EinsumTerm& right, const std::string& needed) {
  const EinsumTerm a = left.keeping(needed + right.labels);
  const EinsumTerm b = right.keeping(needed + left.labels);
  const std::string shared = labels_that(a.labels, [&](char c) { return has_label(b.labels, c); });
  const std::string stack = labels_that(shared, [&](char c) { return has_label(needed, c); });
  const std::string inner = labels_that(shared, [&](char c) { return !has_label(needed, c); });
  const auto is_own = [&](char c) { return !has_label(shared, c); };
  const std::string rows = labels_that(a.labels, is_own);
  const std::string columns = labels_that(b.labels, is_own);
  const Tensor product = matmul(a.stacked(stack, rows, inner), b.stacked(stack, inner, columns));
  Sizes sizes = sizes_of(product);
  sizes.resize(stack.size());
  std::ranges::copy(a.sizes_along(rows), std::back_inserter(sizes));
  std::ranges::copy(b.sizes_along(columns), std::back_inserter(sizes));
  return {reshaped(product, sizes), stack + rows + columns};
}

/// The axes of an ellipsis are labelled by digits, which count from its end.
std::string spelt_out(std::string labels, int64_t hidden_axes) {
  const size_t dots = labels.find("...");
  std::string letters = labels;
  if (dots != std::string::npos) letters.erase(dots, 3);
  const auto is_letter = [](char c) { return lower_letter(c) >= 'a' && lower_letter(c) <= 'z'; };
  if (!std::ranges::all_of(letters, is_letter)) fail("'{}' in its equation is no term", labels);
  if (dots == std::string::npos) return labels;
  for (int64_t axis = 0; axis < hidden_axes; ++axis)
    letters.insert(dots, 1, static_cast<char>('0' + axis));
  return letters;
}

std::vector<EinsumTerm> terms_of(const Step& step, const std::string& operands) {
  if (std::ranges::count(operands, ',') + 1 != std::ssize(step.inputs()))
    fail("its equation does not have a term for each of its {} inputs", step.inputs().size());
  std::vector<EinsumTerm> terms;
  for (size_t begin = 0; terms.size() < step.inputs().size();) {
    const std::string text = operands.substr(begin, operands.find(',', begin) - begin);
    const Value& x = step.input(terms.size());
    if (x.type != step.input().type) fail("its inputs differ in type");
    terms.push_back({step.operand(x), spelt_out(text, x.rank() + 3 - std::ssize(text))});
    if (std::ssize(terms.back().labels) != x.rank())
      fail("'{}' in its equation does not fit {}", text, to_string(x.shape()));
    begin += text.size() + 1;
  }
  return terms;
}

/// Without an arrow, it is the ellipsis and then the letters that occur once, in their order.
std::string result_labels(const std::optional<std::string>& stated, std::string all) {
  std::ranges::sort(all);
  int64_t hidden_axes = 0;
  while (has_label(all, static_cast<char>('0' + hidden_axes))) ++hidden_axes;
  const auto is_single = [&](char c) { return c > '9' && std::ranges::count(all, c) == 1; };
  std::string labels = spelt_out(stated.value_or("..." + labels_that(all, is_single)), hidden_axes);
  for (const char label : labels) {
    if (!has_label(all, label) || std::ranges::count(labels, label) > 1)
      fail("the result of its equation cannot have '{}'", label);
  }
  return labels;
}

Values translate_einsum(const Step& step) {
  step.require_floats();
  constexpr size_t most_terms = 32;
  if (step.inputs().size() > most_terms) fail("it has more than {} inputs", most_terms);
  std::string equation = step.text("equation", "");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::vector<EinsumTerm> terms = terms_of(step, equation.substr(0, arrow));
  const auto labels_from = [&](size_t first) {
    std::string labels;
    for (const EinsumTerm& term : std::span(terms).subspan(first)) labels += term.labels;
    return labels;
  };
  const std::string result = result_labels(
      arrow == std::string::npos ? std::nullopt : std::optional(equation.substr(arrow + 2)),
      labels_from(0));
  EinsumTerm total = without_repeats(terms.front());
  for (size_t i = 1; i < terms.size(); ++i)
    total = contracted(total, without_repeats(terms[i]), result + labels_from(i + 1));
  return {total.keeping(result).in_order(result)};
}

}  // namespace

void add_einsum_rules(Rules& rules) { rules["Einsum"] = {translate_einsum, {"equation"}}; }

}  // namespace convoy::detail::onnx::importing
