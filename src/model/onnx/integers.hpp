// Integers are computed in float64, which holds them exactly below 2^53. These give them their own
// types' overflow, and refuse what float64 or ONNX leaves without an exact answer.
#pragma once

#include "model/onnx/step.hpp"

namespace convoy::detail::onnx::importing {

/// x in two's complement of the type's width, which is at most 32 bits.
Value wrapped(const Value& x, ElementType type);

/// Refuses integers of 2^53 or more. In a network, the result that would exceed that was refused.
void require_exact(const Target& target, const Value& x);
/// Refuses values that the type cannot hold, for which ONNX defines no answer.
void require_within(const Target& target, const Value& x, ElementType type);
/// Refuses zeros among integers that divide.
void require_divisor(const Target& target, const Value& x);

/// Before a node runs: refuses integers whose lost digits would change its result.
void require_exact_operands(const Step& step);
/// After it: wraps its result, or refuses one that overflows otherwise.
Value with_overflow(const Step& step, const Value& result);

}  // namespace convoy::detail::onnx::importing
