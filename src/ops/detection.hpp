// What a detector's training step needs: mosaics, and the points that answer for each box.
#pragma once

#include "graph/op.hpp"
#include "ops/box_geometry.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

/// The places from which a detector looks: the middles of the cells at the strides 8, 16 and 32,
/// the finest first, and row by row.
struct PointGrid {
  static constexpr int levels = 3;
  static constexpr int64_t coarsest = 32;
  /// Of the frame, and multiples of the coarsest stride.
  int64_t height = 0, width = 0;

  struct Point {
    float x, y, stride;
  };

  CONVOY_HOST_DEVICE static constexpr int64_t stride(int level) {
    return coarsest >> (levels - 1 - level);
  }
  [[nodiscard]] CONVOY_HOST_DEVICE int64_t rows(int level) const { return height / stride(level); }
  [[nodiscard]] CONVOY_HOST_DEVICE int64_t columns(int level) const {
    return width / stride(level);
  }
  /// How many points come before a level's.
  [[nodiscard]] CONVOY_HOST_DEVICE int64_t first(int level) const {
    int64_t before = 0;
    for (int finer = 0; finer < level; ++finer) before += rows(finer) * columns(finer);
    return before;
  }
  [[nodiscard]] CONVOY_HOST_DEVICE int64_t count() const { return first(levels); }
  [[nodiscard]] CONVOY_HOST_DEVICE Point at(int64_t index) const {
    int level = 0;
    for (; index >= rows(level) * columns(level); ++level) index -= rows(level) * columns(level);
    const int64_t row = index / columns(level), column = index % columns(level);
    const auto side = static_cast<float>(stride(level));
    return {(column + 0.5F) * side, (row + 0.5F) * side, side};
  }
};

/// The last axis of a tensor of true boxes. It begins with the four numbers of a Box. A row whose
/// label is negative only pads.
struct TrueBoxRow {
  static constexpr int64_t label = 4, is_crowd = 5, width = 6;
};

/// Lays each picture of a batch and three neighbours out two by two, and looks at that sheet
/// through a random window (Bochkovskiy et al., 2020). Each picture takes each corner once, so no
/// more are read. Draws are keyed by the sample, as those of ops/augment.hpp are.
struct Mosaic {
  static constexpr int64_t cells = 4;
  Size2 window{0, 0};
  /// The factor's logarithm is uniform.
  double least_zoom = 1, most_zoom = 1;
  /// The largest angle, either way.
  double degrees = 0;
  bool flip = false;
  /// From this step on, a window shows one picture, and zooms by the root of the factor.
  int64_t until = 0;
  int64_t stream = 0;
  int64_t first = 0;

  void attributes(auto& visit) {
    visit("window", window);
    visit("least_zoom", least_zoom);
    visit("most_zoom", most_zoom);
    visit("degrees", degrees);
    visit("flip", flip);
    visit("until", until);
    visit("stream", stream);
    visit("first", first);
  }
};

/// Beyond the sheet, the window is black.
struct MosaicPictures : Mosaic {
  static constexpr std::string_view name = "mosaic_pictures";
  static constexpr size_t data_operands = 0;
  [[nodiscard]] TensorType infer(const TensorType& pictures, const TensorType& clock) const;
};

/// The boxes of those windows, as [N, 4 * slots, 6]. `table` has a TrueBoxRow for every box of the
/// data, and `spans` i64[N, 2] says where each picture's begin, and how many it has. A box is cut
/// to the window, and left out if little of it remains.
struct MosaicBoxes : Mosaic {
  static constexpr std::string_view name = "mosaic_boxes";
  static constexpr Precision precision = Precision::full;
  static constexpr double least_share = 0.25;
  /// The pictures' size, and the most boxes that any has.
  Size2 frame{0, 0};
  int64_t slots = 1;

  void attributes(auto& visit) {
    Mosaic::attributes(visit);
    visit("frame", frame);
    visit("slots", slots);
  }
  [[nodiscard]] TensorType infer(const TensorType& table, const TensorType& spans,
                                 const TensorType& clock) const;
};

/// Each true box claims the cheapest of the points near it, as many as the sum of its best
/// overlaps, and each point goes to the claim that costs least (Lyu et al., 2022).
///
/// Operands: the found boxes [N, 4, P, 1], their logits [N, K, P, 1], and true boxes [N, B, 6].
/// The first result is [N, 6, P, 1]: each point's box, its quality, and its label. The quality is
/// the IoU with that box; 0 for background; and -1 within a crowd, whose class is left open. The
/// other results are the kernel's own.
struct AssignPoints {
  static constexpr std::string_view name = "assign_points";
  static constexpr Precision precision = Precision::full;
  static constexpr int64_t quality = 4, label = 5, channels = 6;
  /// The most points that a box claims, and how many cells they may be from its centre's.
  static constexpr int most_claims = 13, reach = 3;
  Size2 frame{0, 0};

  void attributes(auto& visit) { visit("frame", frame); }
  [[nodiscard]] Types infer(const TensorType& found, const TensorType& logits,
                            const TensorType& truths) const;
  void gradient(Backward&) const {}
};

using DetectionOps = OpList<MosaicPictures, MosaicBoxes, AssignPoints>;

}  // namespace convoy::detail
