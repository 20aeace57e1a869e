#include "data/preprocessing.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "convoy/ops.hpp"
#include "data/reading.hpp"
#include "data/survey.hpp"
#include "graph/philox.hpp"

namespace convoy::detail {
namespace {

/// The top of the range that a picture uses, where the model's white is 1.
double top_of(const PictureFacts& picture, const Preprocessing& preprocessing) {
  const PictureSummary one({picture});
  return one.depth == DType::f32 ? one.peak * one.float_white / preprocessing.float_white
                                 : one.peak;
}

bool are_far_apart(double one, double other) {
  return std::max(one, other) >= 8 * std::min(one, other);
}

double white_in(const Preprocessing& preprocessing) {
  if (preprocessing.depth == DType::f32) return preprocessing.float_white;
  return preprocessing.depth == DType::u8 ? UINT8_MAX : UINT16_MAX;
}

}  // namespace

Tensor lightness_of(const Tensor& rgb) { return slice(rgb_to_lab(rgb), 1, 0, 1); }
Tensor colours_of(const Tensor& rgb) { return slice(rgb_to_lab(rgb), 1, 1); }

void Preprocessing::validate() const {
  if (channels < 1 || (lightness && channels != 3)) {
    fail("pictures cannot have {} channels", channels);
  }
  if (std::ranges::min(size) < 1 || std::ranges::max(size) > limits::frame_side) {
    fail<UsageError>("a picture's sides must be from 1 to {}, not {}x{}", limits::frame_side,
                     size[0], size[1]);
  }
  if (!(crop_fraction >= 0.1 && crop_fraction <= 1) || (crop_fraction < 1 && fit != Fit::crop))
    fail<UsageError>("a crop's fraction is from 0.1 to 1, and only for the fit crop");
  if (!(float_white > 0)) fail("white cannot be {}", float_white);
  scaling.validate(input_shape(1)[1]);
}

Tensor Preprocessing::frame(const Picture& picture) const {
  const Tensor pixels = with_unit_white(picture.pixels, float_white);
  if (!fit) return with_channels(pixels, channels);
  // Transparent pixels often hide the very colour of the drawing on them.
  return fit_to_frame(with_channels(laid_on_white(pixels, picture.alpha), channels), size, *fit,
                      filter, crop_fraction);
}

Tensor Preprocessing::frame(const PictureSet& pictures, int64_t index) const {
  const Picture picture = pictures.read(index);
  if (picture.pixels.dtype() != depth) require_in_range(picture, pictures.name(index));
  try {
    return frame(picture);
  } catch (const Error& error) {
    fail("cannot use {}: {}", pictures.name(index), error.what());
  }
}

TensorFunction Preprocessing::normalizer(Device device) const {
  if (!lightness) return scaling.normalizer(device);
  return [normalize = scaling.normalizer(device)](const Tensor& pictures) {
    return normalize(lightness_of(unit_floats(pictures)));
  };
}

std::optional<DType> depth_implied_by(double peak, double float_white) {
  if (float_white != 1) return DType::f32;
  if (peak == 1) return std::nullopt;
  const auto is_peak = [&](int bits) { return peak == ((1 << bits) - 1) / 65535.0; };
  return std::ranges::any_of(std::array{8, 10, 12, 14}, is_peak) ? DType::u16 : DType::f32;
}

std::optional<PixelLevels> Preprocessing::levels() const {
  return depth ? std::optional(PixelLevels{*depth, float_white}) : std::nullopt;
}

void Preprocessing::require_in_range(const Picture& picture, std::string_view name) const {
  const DType own = picture.pixels.dtype();
  if (own == depth.value_or(own)) return;
  const PictureFacts facts = PictureFacts::of(picture);
  const double top = top_of(facts, *this);
  // Floats may be dark and yet on the right scale, and black is black on any.
  const bool may_be_dark = facts.brightest == 0 || (own == DType::f32 && top < peak);
  const bool has_dark_bytes = own == DType::u8 && facts.brightest <= 2 * peak * UINT8_MAX;
  if (may_be_dark || has_dark_bytes || !are_far_apart(top, peak)) return;
  fail(
      "cannot use {}: it is {} with levels up to {}, and the model has learnt {} with levels up to "
      "{:.6g}; bring them to the same range",
      name, own, facts.brightest, *depth, peak * white_in(*this));
}

void Preprocessing::check_range(const PictureSet& pictures, Warnings& warnings) const {
  constexpr int64_t most_pictures = 4;
  const int64_t count = std::min(pictures.count(), most_pictures);
  double top = 0;
  for (int64_t k = 0; k < count; ++k) {
    try {
      const Picture picture = pictures.read(k * pictures.count() / count);
      require_in_range(picture, "");
      top = std::max(top, top_of(PictureFacts::of(picture), *this));
    } catch (const Error&) {
      return;  // whoever uses that picture reports it
    }
  }
  if (count == 0 || !are_far_apart(top, peak)) return;
  warnings.push_back(
      fmt::format("pictures such as {} use {:.3g}% of the range to white, and the training "
                  "pictures used {:.3g}%; the model needs the same number of bits",
                  pictures.name(0), 100 * top, 100 * peak));
}

Tensor Preprocessing::sample_pixels(const PictureSet& pictures) const {
  constexpr int64_t most_pictures = 2048;
  constexpr int64_t wanted_pixels = 1 << 19;
  constexpr int64_t most_framed_pixels = 1 << 29;
  const int64_t count =
      std::min({pictures.count(), most_pictures,
                ceil_div(most_framed_pixels, std::max<int64_t>(size[0] * size[1], 1))});
  const int64_t pixels_each = wanted_pixels / count;
  Tensor sample = blank_picture(DType::f32, channels, {count, pixels_each});
  for_each_in_parallel(count, [&](int64_t row) {
    // A random choice, since the order of the samples may repeat with any period.
    const Tensor picture = frame(pictures, permuted(row, pictures.count(), Draws{}.words(0)));
    const int64_t pixels = picture.dim(2) * picture.dim(3);
    float* to = levels_of<float>(sample).data() + row * pixels_each * channels;
    visit_depth(picture.dtype(), [&]<class Pixel>(std::type_identity<Pixel>) {
      const std::span<Pixel> levels = levels_of<Pixel>(picture);
      for (int64_t k = 0; k < pixels_each; ++k) {
        const int64_t within_stride = below(Draws{1}.words(row * pixels_each + k)[0], pixels);
        const int64_t pixel = (k * pixels + within_stride) / pixels_each;
        for (const Pixel level : levels.subspan(pixel * channels, channels)) {
          *to++ = level / white_of<Pixel>;
        }
      }
    });
  });
  return sample;
}

Scaling measure_scaling(const Tensor& picture) {
  const std::span<float> levels = levels_of<float>(picture);
  Scaling scaling = Scaling::of(std::vector<double>(levels.begin(), levels.end()), picture.dim(1));
  // Less than this is rounding, which must not be blown up into a signal.
  constexpr double least_deviation = 1e-6;
  std::ranges::replace_if(
      scaling.deviation, [](double value) { return value < least_deviation; }, 1);
  return scaling;
}

}  // namespace convoy::detail
