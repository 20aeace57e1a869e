// A quantized network is one of floats, in which FakeQuantize rounds some values and Dequantize
// gives some weights. A product of two such operands can then be computed in integers.
#pragma once

#include <optional>

#include "graph/graph.hpp"
#include "ops/unary_formulas.hpp"

namespace convoy::detail {

/// Operands: u8 levels [K, ...], and a scale for each of the K. Gives (level - zero_point) * scale.
struct CONVOY_EXPORT Dequantize {
  static constexpr std::string_view name = "dequantize";
  static constexpr Precision precision = Precision::any;
  static constexpr int zero_point = 128;
  /// A network names the operands by the weights that they stand for, and these.
  static constexpr std::string_view levels_suffix = ".levels", scales_suffix = ".scales";

  [[nodiscard]] TensorType infer(const TensorType& levels, const TensorType& scales) const;
  void gradient(Backward&) const {}
};

/// Products with bytes have a sum of 16 bits, if the weights' levels of each sign add up to this.
inline constexpr int most_levels_in_16_bits = 128;

using QuantizationOps = OpList<Dequantize>;

inline bool operator==(const FakeQuantize& a, const FakeQuantize& b) {
  return a.scale == b.scale && a.zero_point == b.zero_point;
}

/// Whether bytes can stand for its levels, which a damaged file's may not allow.
bool suits_bytes(const FakeQuantize& levels);

/// The levels that a value lies on, if it was rounded and has only been moved about since.
std::optional<FakeQuantize> levels_of(const Graph& graph, ValueId value);

}  // namespace convoy::detail
