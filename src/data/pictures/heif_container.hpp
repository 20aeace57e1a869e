// The boxes of a HEIC or AVIF file, as far as libheif cannot be left alone with them.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace convoy::detail {

/// A file, rewritten so that every libheif from 1.15 on can decode its primary picture.
///
/// Before 1.18, libheif refuses the references with which recent phones tie metadata and depth maps
/// to an HDR version of the picture. Those are left out. 1.15 also mirrors only 8-bit pictures, and
/// drops an alpha that does not repeat its picture's turns, so the turns are taken out too.
struct HeifContainer {
  /// Throws for a truncated file, and for an animation.
  explicit HeifContainer(std::string_view file);

  std::string bytes;
  /// EXIF's numbers for the turns that make the decoded picture upright, in their order.
  std::vector<int> turns;
  /// Whether it is stored as grey on video's scale, from 16 to 235. libheif widens only colour's.
  bool is_narrow_grey = false;
  /// Thumbnails, depth and gain maps, tiles, and other versions of the primary picture.
  std::set<uint32_t> serving_items;
};

}  // namespace convoy::detail
