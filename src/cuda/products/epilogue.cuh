// The elementwise part of a product's epilogue, for runs of neighbouring channels.
#pragma once

#include "cuda/pack.cuh"
#include "graph/backend.hpp"
#include "ops/product.hpp"
#include "ops/unary_formulas.hpp"

namespace convoy::detail::cuda {

inline constexpr uint32_t pair_of_ones = 0x3f803f80;

struct ElementEpilogue {
  /// These two are null where there is none.
  const float* bias;
  const BFloat16* like_result;
  bool rectifies, masks;

  ElementEpilogue(const Product& product, const Launch& launch)
      : bias(product.adds_bias ? static_cast<float*>(launch.inputs[product.bias_position()])
                               : nullptr),
        like_result(product.reads_like_result()
                        ? static_cast<BFloat16*>(launch.inputs[Product::like_result])
                        : nullptr),
        rectifies(product.rectifies),
        masks(product.masks) {}

  /// From the sum with its bias, and the element of the tensor like the result, or else zero.
  __device__ float operator()(float sum, float other) const {
    if (masks) return sum * Relu{}.derivative(other);
    return (*this)(sum + other);
  }
  __device__ float operator()(float sum) const { return rectifies ? Relu{}.value(sum) : sum; }
};

/// Some neighbouring channels of a row. Of them, `count` exist; if the row's length is a multiple
/// of Width, that is all or none.
template <int Width>
struct ChannelSpan {
  using Values = Pack<BFloat16, Width>;
  int64_t at;
  int count;
  bool is_aligned;

  [[nodiscard]] __device__ Values load(const BFloat16* from) const {
    if (is_aligned) return Values::load_or_zeros(from + at, count > 0);
    return Values::of([&](int k) { return k < count ? float(from[at + k]) : 0.0F; });
  }

  __device__ void store(BFloat16* to, const Values& values) const {
    if (count <= 0) return;
    if (is_aligned) return values.store(to + at);
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      if (k < count) to[at + k].bits = values.words[k / 2] >> 16 * (k % 2);
    }
  }
};

}  // namespace convoy::detail::cuda
