// One axis of a resizing, an averaging or a padding, or of its gradient, as a sparse matrix that is
// worked out with the plan.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/backend.hpp"

namespace convoy::detail {

struct Tap {
  int source;
  float weight;
};

struct CONVOY_EXPORT TapLists {
  /// Where each coordinate of the result has its first tap, and where the last one's end.
  std::vector<int> starts;
  std::vector<Tap> taps;

  static constexpr int64_t longest = 1 << 16;

  /// For a Resample or its gradient. Nothing for an axis that is too long to be worth a table.
  static std::optional<TapLists> of(const KernelRequest& request);
  /// For an AvgPool or its gradient.
  static std::optional<TapLists> of_pooling(const KernelRequest& request, int axis);
  /// For a PadGrad.
  static std::optional<TapLists> of_padding(const KernelRequest& request, int axis);
  /// For a Blur.
  static std::optional<TapLists> of_blur(const KernelRequest& request, int axis);

  [[nodiscard]] std::span<const Tap> of(int64_t place) const {
    return std::span(taps).subspan(starts[place], starts[place + 1] - starts[place]);
  }
};

}  // namespace convoy::detail
