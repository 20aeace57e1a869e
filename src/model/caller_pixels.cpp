#include "model/caller_pixels.hpp"

#include <cmath>
#include <cstring>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "data/pictures/pixels.hpp"

namespace convoy::detail {
namespace {

struct Arrangement {
  int64_t colours;
  bool has_alpha, is_reversed;

  [[nodiscard]] int64_t channels() const { return colours + (has_alpha ? 1 : 0); }
};

Arrangement arrangement_of(PixelFormat format) {
  switch (format) {
    case PixelFormat::grey: return {1, false, false};
    case PixelFormat::grey_alpha: return {1, true, false};
    case PixelFormat::rgb: return {3, false, false};
    case PixelFormat::rgba: return {3, true, false};
    case PixelFormat::bgr: return {3, false, true};
    case PixelFormat::bgra: return {3, true, true};
  }
  fail<UsageError>("there is no pixel format {}", static_cast<int>(format));
}

/// Gives the bytes from one row to the next.
int64_t check_description(const Pixels& pixels, const Arrangement& arrangement) {
  if (!pixels.data) fail<UsageError>("the picture's memory is null");
  if (std::min(pixels.height, pixels.width) < 1 ||
      std::max(pixels.height, pixels.width) > limits::picture_side) {
    fail<UsageError>("a picture's sides must be from 1 to {}, not {}x{}", limits::picture_side,
                     pixels.height, pixels.width);
  }
  if (pixels.type != DType::u8 && pixels.type != DType::u16 && pixels.type != DType::f32)
    fail<UsageError>("pixels are u8, u16 or f32, and not {}", pixels.type);
  const int64_t dense = pixels.width * arrangement.channels() * bytes_of(pixels.type);
  if (pixels.row_bytes == 0) return dense;
  if (pixels.row_bytes > -dense && pixels.row_bytes < dense) {
    fail<UsageError>("a row of {} takes {} bytes, but the rows are {} apart",
                     counted(pixels.width, "pixel"), dense, pixels.row_bytes);
  }
  return pixels.row_bytes;
}

template <class Level>
void copy_row(const std::byte* from, int64_t width, const Arrangement& arrangement, Level* colours,
              Level* alpha) {
  const auto next = [&] {
    Level level;
    std::memcpy(&level, from, sizeof(level));  // a row need not be aligned
    from += sizeof(level);
    if constexpr (std::is_floating_point_v<Level>) {
      if (!std::isfinite(level)) fail("the picture has values that are not finite");
    }
    return level;
  };
  const int64_t last = arrangement.colours - 1;
  for (int64_t x = 0; x < width; ++x, colours += arrangement.colours) {
    for (int64_t c = 0; c <= last; ++c) colours[arrangement.is_reversed ? last - c : c] = next();
    if (alpha) alpha[x] = next();
  }
}

}  // namespace

Picture picture_of(const Pixels& pixels) {
  const Arrangement arrangement = arrangement_of(pixels.format);
  const int64_t row_bytes = check_description(pixels, arrangement);
  const Size2 size{pixels.height, pixels.width};
  Picture picture{blank_picture(pixels.type, arrangement.colours, size)};
  if (arrangement.has_alpha) picture.alpha = blank_picture(pixels.type, 1, size);
  visit_depth(pixels.type, [&]<class Level>(std::type_identity<Level>) {
    for (int64_t y = 0; y < pixels.height; ++y) {
      const int64_t first = y * pixels.width;
      copy_row(static_cast<const std::byte*>(pixels.data) + y * row_bytes, pixels.width,
               arrangement, &levels_of<Level>(picture.pixels)[first * arrangement.colours],
               arrangement.has_alpha ? &levels_of<Level>(picture.alpha)[first] : nullptr);
    }
  });
  return picture;
}

Tensor interleaved(const Picture& picture) {
  Tensor joined = picture.pixels;
  if (picture.alpha.defined()) {
    joined = blank_picture(joined.dtype(), joined.dim(1) + 1, size_of(joined));
    paste(joined, picture.pixels, {0, 0});
    paste(joined, picture.alpha, {0, 0}, picture.pixels.dim(1));
  }
  return view_of(joined, 0, {joined.dim(2), joined.dim(3), joined.dim(1)});
}

}  // namespace convoy::detail
