// Finding small objects in a large picture: the tiles that it is cut into, and the joining of their
// boxes.
#pragma once

#include "data/pictures/pixels.hpp"
#include "model/suppression.hpp"

namespace convoy::detail {

/// Tiles of the frame's shape, whose longer side is `side`, and which overlap by at least a
/// quarter. The whole picture follows them, for objects that are larger. It is alone if it fits in
/// one. Throws a UsageError if there would be too many.
std::vector<Region> tiles_for_boxes(Size2 picture, Size2 frame, int64_t side);

/// What was found in one of those, in the picture's pixels.
struct TileBoxes {
  Region region;
  std::vector<FoundBox> boxes;
};

/// One box for each object, the best first. `tiles` are all of one picture's, in their order.
std::vector<FoundBox> merged_across_seams(std::span<const TileBoxes> tiles);

}  // namespace convoy::detail
