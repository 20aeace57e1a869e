#include "data/preprocessing.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "convoy/ops.hpp"
#include "data/pictures/measurements.hpp"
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

/// Whether the fourth channel that was taken for padding is one of the model's bands.
bool needs_its_padding(const Picture& picture, int64_t channels) {
  return picture.padding && channels == 4;
}

void require_framable(const Picture& picture, const Preprocessing& preprocessing) {
  const int64_t present = picture.pixels.dim(1), wanted = preprocessing.channels;
  if (present != wanted && !(is_grey_or_rgb(present) && is_grey_or_rgb(wanted)) &&
      !needs_its_padding(picture, wanted)) {
    const bool may_be_mismarked = picture.alpha.defined() && present + 1 == wanted;
    fail("it has {} channels, and not {}{}", present, wanted,
         may_be_mismarked ? "; its alpha does not count" : "");
  }
  if (preprocessing.fill.empty() && lacks_data(picture.pixels))
    fail("it has missing data (NaN or a no-data value), and the model has learnt from none");
}

Tensors frames_of(const Picture& picture, const Preprocessing& way,
                  std::span<const FrameView> views) {
  require_framable(picture, way);
  Tensor pixels = with_unit_white(picture.pixels, way.float_white);
  // Transparent pixels often hide the very colour of the drawing on them.
  if (way.fit) pixels = laid_on_white(pixels, picture.alpha);
  if (picture.padding && needs_its_padding(picture, way.channels))
    pixels = with_further_channel(pixels, *picture.padding);
  pixels = with_channels(pixels, way.channels);
  if (!way.fill.empty() && lacks_data(pixels)) pixels = filled_in(pixels, way.fill);
  if (!way.fit) return {pixels};
  Tensors frames;
  for (const FrameView& view : views)
    frames.push_back(fit_to_frame(pixels, way.size, *way.fit, way.filter, way.crop_fraction, view));
  return frames;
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
  if (!fill.empty() &&
      (std::ssize(fill) != channels ||
       !std::ranges::all_of(fill, [](double level) { return std::isfinite(level); })))
    fail("missing data needs a level for each of {} channels", channels);
}

Tensor Preprocessing::frame(const Picture& picture) const {
  return frames_of(picture, *this, std::array{FrameView{}}).front();
}

Tensor Preprocessing::frame(const PictureSet& pictures, int64_t index) const {
  return frames(pictures, index, std::array{FrameView{}}).front();
}

Tensors Preprocessing::frames(const PictureSet& pictures, int64_t index,
                              std::span<const FrameView> views) const {
  const Picture picture = pictures.read(index);
  if (picture.pixels.dtype() != depth) require_in_range(picture, pictures.name(index));
  try {
    return frames_of(picture, *this, views);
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
  return depth ? std::optional(PixelLevels{*depth, float_white, channels}) : std::nullopt;
}

void Preprocessing::require_in_range(const Picture& picture, std::string_view name) const {
  const DType own = picture.pixels.dtype();
  if (own == depth.value_or(own)) return;
  const PictureFacts facts = PictureFacts::of(picture);
  const double top = top_of(facts, *this);
  // Floats may be dark and yet on the right scale, and black is black on any.
  const bool may_be_dark =
      (facts.brightest == 0 && facts.darkest == 0) || (own == DType::f32 && top < peak);
  const bool has_dark_bytes = own == DType::u8 && facts.brightest <= 2 * peak * UINT8_MAX;
  if (may_be_dark || has_dark_bytes || !are_far_apart(top, peak)) return;
  fail(
      "cannot use {}: it is {} with levels up to {}, and the model has learnt {} with levels up to "
      "{:.6g}; bring them to the same range",
      name, own, facts.brightest, *depth, peak * white_in(*this));
}

void Preprocessing::require_usable(const Picture& picture, std::string_view name) const {
  require_in_range(picture, name);
  try {
    require_framable(picture, *this);
  } catch (const Error& error) {
    fail("cannot use {}: {}", name, error.what());
  }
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
  constexpr int64_t most_levels = 1 << 23;
  const int64_t wanted_pixels = std::min<int64_t>(1 << 19, most_levels / channels);
  constexpr int64_t most_framed_pixels = 1 << 29;
  const int64_t count =
      std::min({pictures.count(), most_pictures,
                ceil_div(most_framed_pixels, std::max<int64_t>(size[0] * size[1], 1))});
  const int64_t pixels_each = std::max<int64_t>(wanted_pixels / count, 1);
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

void Preprocessing::measure_fill(const PictureSet& pictures) {
  // At their own size, since resizing would spread the gaps, which this leaves open.
  Preprocessing unfilled = *this;
  unfilled.fit.reset();
  unfilled.fill.assign(channels, NAN);
  const Tensor sample = unfilled.sample_pixels(pictures);
  const std::span<float> levels = levels_of<float>(sample);
  fill.clear();
  for (int64_t c = 0; c < channels; ++c) {
    double sum = 0, count = 0;
    for (size_t i = c; i < levels.size(); i += channels) {
      if (std::isnan(levels[i])) continue;
      sum += levels[i];
      ++count;
    }
    fill.push_back(sum / std::max(count, 1.0));
  }
}

Scaling measure_scaling(const Tensor& picture, bool are_measured) {
  const std::span<float> levels = levels_of<float>(picture);
  Scaling scaling = Scaling::of(std::vector<double>(levels.begin(), levels.end()), picture.dim(1));
  // Less than this is rounding, which must not be blown up into a signal.
  constexpr double least_deviation = 1e-6;
  for (int64_t c = 0; c < scaling.channels(); ++c) {
    const double unit = are_measured ? std::abs(scaling.mean[c]) : 1;
    if (scaling.deviation[c] < least_deviation * unit) scaling.deviation[c] = 1;
  }
  return scaling;
}

}  // namespace convoy::detail
