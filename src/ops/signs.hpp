// Relu's gradient needs only one bit of each result. A pass makes these operators, and only
// pointwise programs run them.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

inline constexpr int64_t signs_in_byte = 8;

/// A bit for each of relu's results, which is set where it is not zero.
struct KeepSigns {
  static constexpr std::string_view name = "keep_signs";
  [[nodiscard]] TensorType infer(const TensorType& y) const {
    return {DType::u8, {y.size() / signs_in_byte}};
  }
};

/// Relu's gradient, from those bits.
struct MaskBySigns {
  static constexpr std::string_view name = "mask_by_signs";
  [[nodiscard]] TensorType infer(const TensorType& dy, const TensorType&) const { return dy; }
};

using SignOps = OpList<KeepSigns, MaskBySigns>;

}  // namespace convoy::detail
