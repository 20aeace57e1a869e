// A rule translates one ONNX operator, in all its opsets, by calling Convoy's. Outside a trace that
// computes the node; inside one it adds to a network.
#pragma once

#include <functional>
#include <map>

#include "model/onnx/step.hpp"

namespace convoy::detail::onnx::importing {

struct Rule {
  std::function<Values(const Step&)> translate;
  /// All that it understands. A node with any other is refused.
  std::vector<std::string_view> attributes = {};
};
using Rules = std::map<std::string_view, Rule>;

/// A function of each element of the node's input. `formula` takes a Size or a Tensor.
template <class Formula>
Value mapped(const Step& step, ElementType result, const Formula& formula) {
  const Value& x = step.input();
  if (!folds({&x, 1}, x.shape())) return {formula(step.tensor()), result};
  Sizes elements = x.elements();
  for (Size& element : elements) element = formula(element);
  return {result, x.shape(), elements};
}

void add_activation_rules(Rules& rules);
void add_arithmetic_rules(Rules& rules);
void add_cast_rules(Rules& rules);
void add_constant_rules(Rules& rules);
void add_convolution_rules(Rules& rules);
void add_indexing_rules(Rules& rules);
void add_normalization_rules(Rules& rules);
void add_pooling_rules(Rules& rules);
void add_product_rules(Rules& rules);
void add_random_rules(Rules& rules);
void add_reduction_rules(Rules& rules);
void add_resize_rules(Rules& rules);
void add_shape_rules(Rules& rules);

}  // namespace convoy::detail::onnx::importing
