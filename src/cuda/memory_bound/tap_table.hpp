#pragma once

#include "cuda/kernels.hpp"
#include "kernels/resample_taps.hpp"

namespace convoy::detail::cuda {

/// The taps of each coordinate of the result, on the device.
class TapTable {
 public:
  TapTable(const TapLists& lists, Backend& backend)
      : starts_(uploaded(lists.starts, backend)), taps_(uploaded(lists.taps, backend)) {}

  [[nodiscard]] const int* starts() const { return static_cast<int*>(starts_.get()); }
  [[nodiscard]] const Tap* taps() const { return static_cast<Tap*>(taps_.get()); }

 private:
  std::shared_ptr<void> starts_, taps_;
};

}  // namespace convoy::detail::cuda
