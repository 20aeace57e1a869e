#pragma once

#include <deque>

#include "model/painter.hpp"

namespace convoy::detail {

/// Models that each give their pictures to the next. What leaves the last is what a PNG or TIFF
/// file between each two would have given.
class CONVOY_EXPORT PainterChain {
 public:
  /// Some neighbouring samples, and the place of their first among all.
  using Visit = std::function<void(const Samples& samples, int64_t first)>;

  /// The models, of which there may be none, must outlast it.
  PainterChain(std::span<const Model> models, Device device, int64_t tile_side);

  /// Holds only a few pictures at a time. They keep their names.
  void run(const Samples& samples, int64_t first, const OnUnreadable& skip,
           const Visit& visit) const;

 private:
  void run_from(size_t stage, const Samples& samples, int64_t first, const OnUnreadable& skip,
                const Visit& visit) const;

  std::deque<Painter> painters_;
};

}  // namespace convoy::detail
