#include "ops/quantization.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "ops/convert.hpp"
#include "ops/indexing.hpp"
#include "ops/pooling.hpp"
#include "ops/registry.hpp"
#include "ops/spatial.hpp"
#include "ops/unary.hpp"

namespace convoy::detail {

TensorType Dequantize::infer(const TensorType& levels, const TensorType& scales) const {
  if (levels.dtype != DType::u8 || levels.rank() == 0 || scales.dtype != DType::f32 ||
      scales.shape != Shape{levels.dim(0)}) {
    fail<ShapeError>("it takes u8[K, ...] and f32[K], and not {} and {}", levels, scales);
  }
  return levels.with_dtype(DType::f32);
}

bool suits_bytes(const FakeQuantize& levels) {
  return levels.scale > 0x1p-100 && levels.scale < 0x1p100 && levels.zero_point >= 0 &&
         levels.zero_point <= 255 && levels.zero_point == std::floor(levels.zero_point);
}

std::optional<FakeQuantize> levels_of(const Graph& graph, ValueId value) {
  using Movers = OpList<Alias, Convert, Reshape, Permute, Slice, Pad, MaxPool>;
  while (const Node* node = graph.producer(value)) {
    if (graph.type(value).dtype != DType::f32) break;
    if (const FakeQuantize* levels = node->op.as<Unary<FakeQuantize>>())
      return suits_bytes(*levels) ? std::optional(*levels) : std::nullopt;
    if (!is_among(node->op, Movers{})) break;
    value = node->inputs[0];
  }
  return std::nullopt;
}

}  // namespace convoy::detail
