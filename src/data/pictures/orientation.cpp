#include "data/pictures/codecs.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "data/pictures/binary_fields.hpp"
#include "data/pictures/raster.hpp"

namespace convoy::detail {
namespace {

/// How the stored pixels are read: which of their axes run backwards, and whether the two swap.
struct Turn {
  bool reverses_x, reverses_y, transposes;
};

/// For orientations 2 to 8.
constexpr std::array<Turn, 7> turns = {{{true, false, false},
                                        {true, true, false},
                                        {false, true, false},
                                        {false, false, true},
                                        {false, true, true},
                                        {true, true, true},
                                        {true, false, true}}};

/// Fills `upright` from pixels that lie `down` and `across` apart, counted from `origin`.
void gather_pixels(const uint8_t* origin, int64_t down, int64_t across, const Tensor& upright,
                   auto pixel_bytes) {
  // In bands of columns, so that the rows which a transposition reads stay in the cache.
  constexpr int64_t band = 64;
  const int64_t height = upright.dim(2), width = upright.dim(3);
  uint8_t* to = row_of(upright, 0);
  for (int64_t left = 0; left < width; left += band) {
    const int64_t right = std::min(left + band, width);
    for (int64_t y = 0; y < height; ++y) {
      for (int64_t x = left; x < right; ++x) {
        std::memcpy(to + (y * width + x) * pixel_bytes,
                    origin + (y * down + x * across) * pixel_bytes, pixel_bytes);
      }
    }
  }
}

Tensor turned_raster(const Tensor& stored, Turn turn) {
  int64_t height = stored.dim(2), width = stored.dim(3);
  const int64_t pixel_bytes = stored.dim(1) * bytes_of(stored.dtype());
  const uint8_t* origin = row_of(stored, turn.reverses_y ? height - 1 : 0) +
                          (turn.reverses_x ? width - 1 : 0) * pixel_bytes;
  int64_t down = turn.reverses_y ? -width : width, across = turn.reverses_x ? -1 : 1;
  if (turn.transposes) {
    std::swap(height, width);
    std::swap(down, across);
  }
  Tensor upright = allocate_raster(stored.dtype(), stored.dim(1), height, width);
  // The usual sizes as constants, which make each copy a move or two.
  const auto gather = [&](auto bytes) { gather_pixels(origin, down, across, upright, bytes); };
  switch (pixel_bytes) {
    case 1: gather(std::integral_constant<int64_t, 1>{}); break;
    case 2: gather(std::integral_constant<int64_t, 2>{}); break;
    case 3: gather(std::integral_constant<int64_t, 3>{}); break;
    case 6: gather(std::integral_constant<int64_t, 6>{}); break;
    default: gather(pixel_bytes);
  }
  return upright;
}

// The block is a small TIFF file: a byte order, and a directory of tag, type, count and value.
std::optional<int> exif_orientation(std::string_view exif) {
  constexpr uint32_t orientation_tag = 274, long_type = 4;
  constexpr size_t entry_size = 12;
  if (exif.starts_with(exif_prefix)) exif.remove_prefix(exif_prefix.size());
  const BinaryFields fields(exif, exif.starts_with("MM") ? std::endian::big : std::endian::little);
  if (!fields.holds(4, 4) || !fields.holds(fields.u32(4), 2)) return std::nullopt;

  const size_t directory = fields.u32(4);
  const size_t end = directory + 2 + fields.u16(directory) * entry_size;
  for (size_t at = directory + 2; at < end && fields.holds(at, entry_size); at += entry_size) {
    if (fields.u16(at) != orientation_tag) continue;
    return fields.u16(at + 2) == long_type ? fields.u32(at + 8) : fields.u16(at + 8);
  }
  return std::nullopt;
}

/// The property is an attribute, `tiff:Orientation="6"`, or an element, `<tiff:Orientation>6`.
std::optional<int> xmp_orientation(std::string_view xmp) {
  constexpr std::string_view property = "tiff:Orientation";
  const size_t found = xmp.find(property);
  if (found == std::string_view::npos) return std::nullopt;
  const size_t value = xmp.find_first_not_of("=\"'> \t\r\n", found + property.size());
  if (value == std::string_view::npos || xmp[value] < '1' || xmp[value] > '8') return std::nullopt;
  return xmp[value] - '0';
}

}  // namespace

int orientation_in(std::string_view exif, std::string_view xmp) {
  return exif_orientation(exif).value_or(xmp_orientation(xmp).value_or(1));
}

Picture turned_upright(Picture picture, int orientation) {
  if (orientation < 2 || orientation > 8) return picture;
  for (Tensor* raster : {&picture.pixels, &picture.alpha, &picture.indices}) {
    if (raster->defined()) *raster = turned_raster(*raster, turns[orientation - 2]);
  }
  return picture;
}

Size2 PictureGeometry::upright() const {
  return is_turned() && turns[orientation - 2].transposes ? Size2{stored[1], stored[0]} : stored;
}

BoxOf<double> PictureGeometry::turned_upright(BoxOf<double> box) const {
  if (!is_turned()) return box;
  const Turn turn = turns[orientation - 2];
  const auto height = static_cast<double>(stored[0]), width = static_cast<double>(stored[1]);
  if (turn.reverses_x) box = {width - box.right, box.top, width - box.left, box.bottom};
  if (turn.reverses_y) box = {box.left, height - box.bottom, box.right, height - box.top};
  return turn.transposes ? BoxOf<double>{box.top, box.left, box.bottom, box.right} : box;
}

}  // namespace convoy::detail
