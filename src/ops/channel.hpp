// Operators on the channels of [N, C] or [N, C, H, W]. Group o has the channels c with c mod count
// = o.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

struct ChannelCount {
  int64_t count = 1;

  void attributes(auto& visit) { visit("count", count); }
  [[nodiscard]] TensorType infer(const TensorType& x) const;
};

/// y[o] = x[o mod C].
struct TileChannels : ChannelCount {
  static constexpr std::string_view name = "tile_channels";
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

/// The sum of each group, which is 0 for an empty one. That makes it the adjoint of TileChannels.
struct FoldChannels : ChannelCount {
  static constexpr std::string_view name = "channel_sum";
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

struct Maxout : ChannelCount {
  static constexpr std::string_view name = "maxout";
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

/// From x, y and dy. The channels that tie for a maximum share its gradient.
struct MaxoutGrad {
  static constexpr std::string_view name = "maxout_grad";
  static constexpr Precision precision = Precision::follows_first;
  [[nodiscard]] TensorType infer(TypeSpan operands) const { return operands[0]; }
};

/// The first half of the channels, less the second.
struct ChannelDiff {
  static constexpr std::string_view name = "channel_diff";
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

/// The four coordinate channels for pictures like its operand.
struct Coordinates {
  static constexpr std::string_view name = "coordinates";
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  void gradient(Backward&) const {}
};

/// One value, in a tensor like its operand; with `count` channels, if that is not 0.
struct FullLike {
  static constexpr std::string_view name = "full_like";
  double value = 0;
  int64_t count = 0;

  void attributes(auto& visit) {
    visit("value", value);
    visit("count", count);
  }
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

using StoredChannelOps = OpList<TileChannels, FoldChannels, Maxout, ChannelDiff, Coordinates>;
using ChannelOps = Join<StoredChannelOps, OpList<MaxoutGrad>>;

}  // namespace convoy::detail
