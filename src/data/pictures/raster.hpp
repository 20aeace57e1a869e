// What the codecs share: tensors as rows of interleaved samples, and the arithmetic on those.
// None of it uses an operator, so any thread may call it.
#pragma once

#include <span>

#include "data/pictures/picture.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {

/// Throws for a size that is empty, or so large that only a damaged header would give it.
void require_plausible_size(int64_t height, int64_t width, int64_t channels = 1);
/// Throws if a file of `bytes` is too short for its size, however well its format compresses.
void require_enough_bytes(size_t bytes, int64_t height, int64_t width, double most_pixels_per_byte);

/// An uninitialized [1, C, H, W] of a plausible size.
Tensor allocate_raster(DType dtype, int64_t channels, int64_t height, int64_t width);

template <class Sample = uint8_t>
Sample* row_of(const Tensor& raster, int64_t y) {
  const TensorType& type = type_of(raster);
  auto* bytes = static_cast<std::byte*>(address_of(raster));
  return reinterpret_cast<Sample*>(bytes + y * type.dim(3) * type.dim(1) * bytes_of(type.dtype));
}

/// Fills a row of u8 or u16 with values that already fit it.
void store_row(const Tensor& raster, int64_t y, std::span<const uint16_t> samples);

/// From grey, grey and alpha, RGB or RGBA.
Picture picture_from_raster(const Tensor& raster);
/// From any channels, of which the last is alpha.
Picture picture_with_alpha_from(const Tensor& raster);
/// The pixels are grey if the whole palette is and no profile says otherwise. Places beyond the
/// palette are black, and those beyond `opacities` opaque; without any there is no alpha.
Picture picture_from_indices(const Tensor& indices, Palette palette, std::string profile = {},
                             std::span<const uint8_t> opacities = {});

/// Whether this is an ICC profile, and one for grey (1 channel) or RGB (3). None is for bands.
bool profile_describes(std::string_view profile, int64_t channels);

/// From a scale that ends at `from` to the nearest value on one that ends at `to`.
constexpr uint32_t rescale(uint32_t value, uint32_t from, uint32_t to) {
  return (uint64_t{value} * to + from / 2) / from;
}

/// The sample at `index` of those packed `bits` (up to 16) apiece, highest bit first.
inline uint16_t packed_sample(const uint8_t* bytes, int64_t index, int bits) {
  const int64_t end = (index + 1) * bits;
  uint32_t window = 0;
  for (int64_t at = index * bits / 8; at * 8 < end; ++at) window = window << 8 | bytes[at];
  return window >> (-end & 7) & ((1U << bits) - 1);
}

/// The red, green or blue that paper reflects through the opposite ink and the black.
constexpr uint32_t light_through_inks(uint32_t ink, uint32_t black, uint32_t full) {
  return rescale(full - ink, full, full - black);
}

}  // namespace convoy::detail
