#include "data/pictures/raster.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/limits.hpp"

namespace convoy::detail {
namespace {

template <class Sample>
void split_alpha(const Tensor& raster, const Picture& picture) {
  const int64_t colours = picture.pixels.dim(1);
  const Sample* from = row_of<Sample>(raster, 0);
  auto* pixels = row_of<Sample>(picture.pixels, 0);
  for (Sample& opacity : std::span(row_of<Sample>(picture.alpha, 0), picture.alpha.size())) {
    for (int64_t c = 0; c < colours; ++c) *pixels++ = *from++;
    opacity = *from++;
  }
}

bool is_all_grey(const Palette& palette) {
  return std::ranges::all_of(palette,
                             [](auto rgb) { return rgb[0] == rgb[1] && rgb[1] == rgb[2]; });
}

}  // namespace

void require_plausible_size(int64_t height, int64_t width, int64_t channels) {
  constexpr int64_t most_channels = 1 << 12, most_levels = 4 * limits::picture_pixels;
  if (height <= 0 || width <= 0) fail("it has {}x{} pixels", height, width);
  if (std::max(height, width) > limits::picture_side || height * width > limits::picture_pixels) {
    fail("it has {}x{} pixels, and the limit is {} a side and {} in all", height, width,
         limits::picture_side, limits::picture_pixels);
  }
  if (channels > most_channels || channels * height * width > most_levels) {
    fail("it has {} channels of {}x{} pixels, and the limit is {} channels and {} values in all",
         channels, height, width, most_channels, most_levels);
  }
}

void require_enough_bytes(size_t bytes, int64_t height, int64_t width,
                          double most_pixels_per_byte) {
  require_plausible_size(height, width);
  if (static_cast<double>(height * width) > static_cast<double>(bytes) * most_pixels_per_byte) {
    fail("it is truncated: {} bytes cannot hold {}x{} pixels", bytes, height, width);
  }
}

Tensor allocate_raster(DType dtype, int64_t channels, int64_t height, int64_t width) {
  require_plausible_size(height, width);
  return allocate_tensor({dtype, {1, channels, height, width}}, Device::cpu());
}

void store_row(const Tensor& raster, int64_t y, std::span<const uint16_t> samples) {
  if (raster.dtype() == DType::u8) {
    std::ranges::copy(samples, row_of<uint8_t>(raster, y));
  } else {
    std::ranges::copy(samples, row_of<uint16_t>(raster, y));
  }
}

Picture picture_from_raster(const Tensor& raster) {
  return is_grey_or_rgb(raster.dim(1)) ? Picture{raster} : picture_with_alpha_from(raster);
}

Picture picture_with_alpha_from(const Tensor& raster) {
  const int64_t channels = raster.dim(1), height = raster.dim(2), width = raster.dim(3);
  Picture picture{.pixels = allocate_raster(raster.dtype(), channels - 1, height, width),
                  .alpha = allocate_raster(raster.dtype(), 1, height, width)};
  if (raster.dtype() == DType::u8) {
    split_alpha<uint8_t>(raster, picture);
  } else {
    split_alpha<uint16_t>(raster, picture);
  }
  return picture;
}

Picture picture_from_indices(const Tensor& indices, Palette palette, std::string profile,
                             std::span<const uint8_t> opacities) {
  const int64_t height = indices.dim(2), width = indices.dim(3);
  const std::span<const uint8_t> places(row_of(indices, 0), indices.size());
  palette.resize(std::max<size_t>(palette.size(), std::ranges::max(places) + 1));

  const int channels = is_all_grey(palette) && !profile_describes(profile, 3) ? 1 : 3;
  const Tensor pixels = allocate_raster(DType::u8, channels, height, width);
  uint8_t* to = row_of(pixels, 0);
  for (const uint8_t place : places) {
    for (int c = 0; c < channels; ++c) *to++ = palette[place][c];
  }

  Tensor alpha;
  if (!opacities.empty()) {
    alpha = allocate_raster(DType::u8, 1, height, width);
    std::ranges::transform(places, row_of(alpha, 0), [&](uint8_t place) -> uint8_t {
      return place < opacities.size() ? opacities[place] : 255;
    });
  }
  return {pixels, alpha, std::move(profile), std::move(palette), indices};
}

bool profile_describes(std::string_view profile, int64_t channels) {
  constexpr size_t header_size = 128, colour_space_at = 16, signature_at = 36;
  return is_grey_or_rgb(channels) && profile.size() > header_size &&
         profile.substr(signature_at, 4) == "acsp" &&
         profile.substr(colour_space_at, 4) == (channels == 1 ? "GRAY" : "RGB ");
}

}  // namespace convoy::detail
