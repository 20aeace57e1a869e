// Describes a tensor to Hopper's tensor memory accelerator, which copies boxes of it into shared
// memory and fills in zeros for what lies outside it.
#pragma once

#include "graph/portable.hpp"

namespace convoy::detail::cuda {

/// The driver's CUtensorMap. A kernel takes it among its parameters.
struct alignas(64) TensorMap {
  uint64_t words[16];
};

/// A tensor of bfloat16, and its box. The axes are innermost first. A box's innermost run is 32, 64
/// or 128 bytes, and is swizzled in the way that wgmma has for that length.
struct BoxedTensor {
  uint64_t sizes[4];
  uint32_t box[4];

  [[nodiscard]] TensorMap map_at(const void* address) const;
};

}  // namespace convoy::detail::cuda
