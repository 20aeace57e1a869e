// For prediction on the CPU, weights are held packed: in the order in which its products read them.
// The filters of each of `panel_groups` are cut into panels of `panel_width`, and a panel has its
// filters' first elements side by side, then their second ones, and so on. Packing loses nothing,
// and a plan unpacks the weights for any reader but a Pipeline.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

struct Unpack {
  static constexpr std::string_view name = "unpack";
  [[nodiscard]] TensorType infer(const TensorType& x) const { return x.with_dtype(x.dtype); }
};

/// Whether a convolution in groups of so many channels is too narrow, or its result too small, for
/// Winograd's transforms to pay. A pipeline then takes it together with the one before it.
inline bool are_slight_groups(int64_t channels, int64_t pixels) {
  return channels <= 8 || channels * channels <= (1 << 17) / pixels;
}

/// Whether a Pipeline can compute this convolution or matrix product from such weights, which are
/// float32, or the levels that Dequantize reads.
bool suits_packing(const Op& product, const TensorType& weights);

/// Those of such a product. A depthwise convolution's filters are packed as one group.
int64_t panel_groups_for(const Op& product, const TensorType& weights);

/// Of weights on the CPU, whose back end defines this. Those that are packed so stay as they are.
Tensor packed(const Tensor& weights, int64_t groups = 1);
/// The same, in the weights' own memory where it fits. They may not be read afterwards.
Tensor packed_in_place(const Tensor& weights, int64_t groups = 1);

}  // namespace convoy::detail
