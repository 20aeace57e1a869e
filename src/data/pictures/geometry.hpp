// A picture's size and orientation, without its pixels.
#pragma once

#include "base/files.hpp"
#include "ops/box_geometry.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

struct PictureGeometry {
  /// Of the pixels as the file stores them.
  Size2 stored{0, 0};
  /// EXIF's number for the turn that makes it upright.
  int orientation = 1;

  [[nodiscard]] bool is_turned() const { return orientation >= 2 && orientation <= 8; }
  [[nodiscard]] Size2 upright() const;
  /// Where a box among the stored pixels lies in the upright picture.
  [[nodiscard]] BoxOf<double> turned_upright(BoxOf<double> box) const;
};

/// Reads only the header of a JPEG or a PNG, and decodes other formats. Throws as `read_picture`
/// does, but may overlook damaged pixels.
PictureGeometry read_geometry(const Path& path);

}  // namespace convoy::detail
