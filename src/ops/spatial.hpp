// Operators that move the pixels of pictures.
#pragma once

#include "convoy/ops/spatial.hpp"
#include "graph/op.hpp"
#include "ops/window.hpp"

namespace convoy {
inline std::vector<std::string_view> names_of(Border) {
  return {"zeros", "circular", "reflect", "replicate"};
}
inline std::vector<std::string_view> names_of(ChannelOrder) { return {"crd", "dcr"}; }
}  // namespace convoy

namespace convoy::detail {

struct PadRule {
  /// Rows above and columns to the left, and then those below and to the right. They may be
  /// negative.
  Size2 before{0, 0};
  Size2 after{0, 0};
  Border border = Border::zeros;

  void attributes(auto& visit) {
    visit("before", before);
    visit("after", after);
    visit("border", border);
  }

  /// The input coordinate that a padded one shows, or -1 for a zero.
  [[nodiscard]] CONVOY_HOST_DEVICE int64_t source(int axis, int64_t padded, int64_t extent) const {
    const int64_t position = padded - before[axis];
    if (position >= 0 && position < extent) return position;
    if (border == Border::zeros) return -1;
    if (border == Border::circular) return wrapped(position, extent);
    if (border == Border::replicate || extent == 1) return position < 0 ? 0 : extent - 1;
    const int64_t phase = wrapped(position, 2 * extent - 2);
    return phase < extent ? phase : 2 * extent - 2 - phase;
  }
};

struct Pad : PadRule {
  static constexpr std::string_view name = "pad2d";
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

struct PadGrad : PadRule {
  static constexpr std::string_view name = "pad2d_grad";
  [[nodiscard]] TensorType infer(const TensorType& dy) const;
};

struct Shuffling {
  Size2 factor{1, 1};
  ChannelOrder order = ChannelOrder::crd;

  void attributes(auto& visit) {
    visit("factor", factor);
    visit("order", order);
  }
};

struct PixelShuffle : Shuffling {
  static constexpr std::string_view name = "pixel_shuffle";
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

struct PixelUnshuffle : Shuffling {
  static constexpr std::string_view name = "pixel_unshuffle";
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

using SpatialOps = OpList<Pad, PadGrad, PixelShuffle, PixelUnshuffle>;

}  // namespace convoy::detail
