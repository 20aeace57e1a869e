#include "data/pictures/output_rows.hpp"

#include <algorithm>
#include <cstring>

#include "base/errors.hpp"
#include "data/pictures/raster.hpp"

namespace convoy::detail {
namespace {

constexpr uint32_t wide_white = 65535;
constexpr uint16_t widened_sample(uint8_t sample) { return sample * 257; }
constexpr uint16_t widened_sample(uint16_t sample) { return sample; }

/// Calls `visit` with a pointer to the row's samples, in their own type.
template <class Visit>
void visit_row(const Tensor& raster, int64_t y, const Visit& visit) {
  if (raster.dtype() == DType::u8) return visit(row_of<uint8_t>(raster, y));
  visit(row_of<uint16_t>(raster, y));
}

void require_raster(const Tensor& raster) {
  if (!raster.defined()) fail("the picture has no pixels");
  const TensorType& type = type_of(raster);
  if (type.rank() != 4 || type.dim(0) != 1 || !is_grey_or_rgb(type.dim(1)) ||
      (type.dtype != DType::u8 && type.dtype != DType::u16)) {
    fail("it holds grey or RGB in u8 or u16, not {}; only TIFF holds floats and other bands",
         to_string(type));
  }
  if (raster.device() != Device::cpu() || !type.is_native()) {
    fail("the pixels must be interleaved, and on the CPU");
  }
  require_plausible_size(type.dim(2), type.dim(3));
}

void require_plane(std::string_view name, const Tensor& plane, DType dtype, const Tensor& like) {
  const TensorType expected(dtype, {1, 1, like.dim(2), like.dim(3)});
  if (type_of(plane) != expected || plane.device() != Device::cpu()) {
    fail("the {} must be {} on the CPU, not {}", name, to_string(expected),
         to_string(type_of(plane)));
  }
}

void require_places_in_palette(const Picture& picture) {
  require_plane("indices", picture.indices, DType::u8, picture.indices);
  const size_t colours = picture.palette.size();
  if (colours > 256) fail("a palette holds 256 colours, not {}", colours);
  const size_t last =
      std::ranges::max(std::span(row_of(picture.indices, 0), picture.indices.size()));
  if (last >= colours) fail("index {} is outside a palette of {} colours", last, colours);
}

/// Nothing if two pixels of one index differ in their alpha.
std::vector<uint8_t> opacities_by_index(const Picture& picture) {
  if (picture.alpha.dtype() != DType::u8) return {};
  const std::span<const uint8_t> places(row_of(picture.indices, 0), picture.indices.size());
  const uint8_t* alpha = row_of(picture.alpha, 0);
  std::vector<uint8_t> opacities(picture.palette.size(), 255);
  for (size_t i = 0; i < places.size(); ++i) opacities[places[i]] = alpha[i];
  for (size_t i = 0; i < places.size(); ++i) {
    if (opacities[places[i]] != alpha[i]) return {};
  }
  return opacities;
}

}  // namespace

OutputRows::OutputRows(const Picture& picture, FormatHolds holds)
    : picture_(picture), source_(picture.indices.defined() ? picture.indices : picture.pixels) {
  require_raster(source_);
  const bool is_transparent = picture.alpha.defined();
  if (is_transparent) {
    require_raster(picture.alpha);
    require_plane("alpha", picture.alpha, picture.alpha.dtype(), source_);
  }
  if (picture.indices.defined()) {
    require_places_in_palette(picture);
    if (is_transparent && holds.palette_opacities) opacities_ = opacities_by_index(picture);
    is_indexed_ = is_transparent ? !opacities_.empty() : holds.palette;
  } else {
    if (holds.grey) colours_ = source_.dim(1);
    if (holds.sixteen_bits && source_.dtype() == DType::u16) bits_ = 16;
  }
  has_alpha_ = is_transparent && holds.alpha && !is_indexed_;
  wide_.resize(width() * channels());
  row_.resize(wide_.size() * bits_ / 8);
}

std::string_view OutputRows::colour_profile() const {
  if (!profile_describes(picture_.colour_profile, colours_)) return {};
  return picture_.colour_profile;
}

uint8_t* OutputRows::row(int64_t y) {
  const bool is_as_stored = !picture_.alpha.defined() && source_.dim(1) == colours_ &&
                            bytes_of(source_.dtype()) * 8 == bits_;
  if (is_indexed_ || is_as_stored) {
    std::memcpy(row_.data(), row_of(source_, y), row_.size());
    return row_.data();
  }
  load_colours(y);
  if (picture_.alpha.defined()) load_alpha(y);
  if (bits_ == 16) return reinterpret_cast<uint8_t*>(wide_.data());
  std::ranges::transform(wide_, row_.begin(), [](uint16_t wide) { return (wide + 128) / 257; });
  return row_.data();
}

void OutputRows::load_colours(int64_t y) {
  const int64_t count = width(), stored = source_.dim(1), step = channels();
  const bool has_palette = picture_.indices.defined();
  visit_row(source_, y, [&](const auto* from) {
    for (int c = 0; c < colours_; ++c) {
      const int64_t channel = stored == 1 ? 0 : c;
      for (int64_t x = 0; x < count; ++x) {
        const auto sample = from[x * stored + channel];
        wide_[x * step + c] =
            has_palette ? widened_sample(picture_.palette[sample][c]) : widened_sample(sample);
      }
    }
  });
}

void OutputRows::load_alpha(int64_t y) {
  const int64_t count = width(), step = channels();
  visit_row(picture_.alpha, y, [&](const auto* alpha) {
    for (int64_t x = 0; x < count; ++x) {
      const uint16_t opacity = widened_sample(alpha[x]);
      if (has_alpha_) {
        wide_[x * step + colours_] = opacity;
        continue;
      }
      for (uint16_t& sample : std::span(wide_).subspan(x * step, step)) {
        sample = wide_white - rescale(wide_white - sample, wide_white, opacity);
      }
    }
  });
}

}  // namespace convoy::detail
