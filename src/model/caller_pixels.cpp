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

/// The arrangement is known when this is compiled, since a camera's frames take this path.
template <class Level, Arrangement Order>
void copy_row(const std::byte* from, int64_t width, Level* colours, Level* alpha) {
  if constexpr (std::is_integral_v<Level> && !Order.has_alpha && !Order.is_reversed) {
    std::memcpy(colours, from, width * Order.colours * sizeof(Level));
    return;
  }
  const auto next = [&] {
    Level level;
    std::memcpy(&level, from, sizeof(level));  // a row need not be aligned
    from += sizeof(level);
    if constexpr (std::is_floating_point_v<Level>) {
      if (!std::isfinite(level)) fail("the picture has values that are not finite");
    }
    return level;
  };
  for (int64_t x = 0; x < width; ++x, colours += Order.colours) {
    colours[Order.is_reversed ? 2 : 0] = next();
    if constexpr (Order.colours == 3) {
      colours[1] = next();
      colours[Order.is_reversed ? 0 : 2] = next();
    }
    if constexpr (Order.has_alpha) alpha[x] = next();
  }
}

template <class Level, bool HasAlpha>
auto row_copier(const Arrangement& arrangement) {
  if (arrangement.colours == 1) return copy_row<Level, Arrangement{1, HasAlpha, false}>;
  if (arrangement.is_reversed) return copy_row<Level, Arrangement{3, HasAlpha, true}>;
  return copy_row<Level, Arrangement{3, HasAlpha, false}>;
}

}  // namespace

Picture picture_of(const Pixels& pixels) {
  const Arrangement arrangement = arrangement_of(pixels.format);
  const int64_t row_bytes = check_description(pixels, arrangement);
  const Size2 size{pixels.height, pixels.width};
  Picture picture{blank_picture(pixels.type, arrangement.colours, size)};
  if (arrangement.has_alpha) picture.alpha = blank_picture(pixels.type, 1, size);
  visit_depth(pixels.type, [&]<class Level>(std::type_identity<Level>) {
    const auto copy = arrangement.has_alpha ? row_copier<Level, true>(arrangement)
                                            : row_copier<Level, false>(arrangement);
    Level* colours = levels_of<Level>(picture.pixels).data();
    Level* alpha = arrangement.has_alpha ? levels_of<Level>(picture.alpha).data() : nullptr;
    for (int64_t y = 0; y < pixels.height; ++y) {
      const int64_t first = y * pixels.width;
      copy(static_cast<const std::byte*>(pixels.data) + y * row_bytes, pixels.width,
           colours + first * arrangement.colours, alpha ? alpha + first : nullptr);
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
