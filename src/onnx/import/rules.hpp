// A rule translates one ONNX operator, in all its opsets, by calling Convoy's. Outside a trace that
// computes the node; inside one it adds to a network.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include "onnx/import/rearrange.hpp"
#include "onnx/import/step.hpp"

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
void add_einsum_rules(Rules& rules);
void add_indexing_rules(Rules& rules);
void add_normalization_rules(Rules& rules);
void add_pooling_rules(Rules& rules);
void add_product_rules(Rules& rules);
void add_quantization_rules(Rules& rules);
void add_random_rules(Rules& rules);
void add_reduction_rules(Rules& rules);
void add_resize_rules(Rules& rules);
void add_shape_rules(Rules& rules);

// Runs of nodes that are one operator to Convoy, which then trains, fuses or replaces them as such.
// They are found in the graph being traced; the nodes that they supersede are left unread.

/// x * gate as silu, hardswish or gelu, if the gate is the matching function of x.
std::optional<Tensor> as_gated_activation(const Tensor& x, const Tensor& gate);

/// x * factor, which undoes an earlier product with its inverse.
Tensor times_number(const Tensor& x, double factor);

/// x + addend as the bias of the convolution or the linear layer that gave x, if it is one.
std::optional<Tensor> as_bias(const Step& step, const Tensor& x, const Value& addend);

// Integers are computed in float64, which holds them exactly below 2^53. These give them their own
// types' overflow, and refuse what float64 or ONNX leaves without an exact answer.

/// x in two's complement of the type's width, which is at most 32 bits.
Value wrapped(const Value& x, ElementType type);

/// Refuses integers of 2^53 or more. In a network, the result that would exceed that was refused.
void require_exact(const Target& target, const Value& x);
/// Refuses values that the type cannot hold, for which ONNX defines no answer.
void require_within(const Target& target, const Value& x, ElementType type);
/// The least and the greatest value of a type of integers.
std::pair<double, double> range_of(ElementType type);
/// Refuses zeros among integers that divide.
void require_divisor(const Target& target, const Value& x);

/// Before a node runs: refuses integers whose lost digits would change its result.
void require_exact_operands(const Step& step);
/// After it: wraps its result, or refuses one that overflows otherwise.
Value with_overflow(const Step& step, const Value& result);

// What convolution and pooling share.

/// From a rule for pictures, one that also takes [N, C, L].
Rule also_in_one_dimension(Rule rule);

/// An attribute with a number for the rows and one for the columns.
Pair pair_attribute(const Step& step, std::string_view key, int64_t fallback);

/// How a window slides over pictures.
struct Sliding {
  enum class AutoPad : uint8_t { none, same_upper, same_lower };

  Sliding(const Step& step, Pair size);

  /// The pixels from the window's first tap to its last.
  [[nodiscard]] int64_t span(size_t axis) const { return (size[axis] - 1) * dilation[axis] + 1; }
  /// Shares out the padding of one axis, with an odd pixel where `auto_pad` puts it.
  void share_out(size_t axis, const Size& total);
  /// Sets the margins that SAME asks for on x, if it is asked for.
  void pad_to_fit(const Tensor& x);

  Pair size, stride, dilation;
  AutoPad auto_pad = AutoPad::none;
  Margins margins;
};

}  // namespace convoy::detail::onnx::importing
