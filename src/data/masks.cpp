#include "data/masks.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "data/pixels.hpp"
#include "graph/errors.hpp"

namespace convoy::detail {
namespace {

using Form = MaskFormat::Form;

constexpr int64_t grey_step = 0x010101;
constexpr size_t most_counted_values = 4096;

std::array<uint8_t, 3> unpack_colour(int64_t colour) {
  return {static_cast<uint8_t>(colour >> 16), static_cast<uint8_t>(colour >> 8),
          static_cast<uint8_t>(colour)};
}
int64_t pack_colour(const uint8_t* rgb) { return rgb[0] << 16 | rgb[1] << 8 | rgb[2]; }

int64_t brightness_of(int64_t colour) {
  const auto [red, green, blue] = unpack_colour(colour);
  return to_pixel<uint8_t>(luma(red, green, blue));
}

bool is_deep_grey(const Picture& mask) {
  return mask.pixels.dtype() == DType::u16 && mask.pixels.dim(1) == 1;
}

/// Calls `visit(value, length)` for each run of equal values. Masks are mostly long runs.
template <class ValueAt, class Visit>
void for_each_run(int64_t pixels, const ValueAt& value_at, const Visit& visit) {
  for (int64_t begin = 0, end = 0; begin < pixels; begin = end) {
    const int64_t value = value_at(begin);
    while (end < pixels && value_at(end) == value) ++end;
    visit(value, end - begin);
  }
}

template <class Level, class Visit>
void for_each_level_run(const Tensor& grey, const Visit& visit) {
  const std::span<Level> levels = levels_of<Level>(grey);
  for_each_run(grey.size(), [&](int64_t i) { return levels[i]; }, visit);
}

template <class Visit>
void for_each_colour_run(const Tensor& pixels, const Visit& visit) {
  const Tensor rgb = with_channels(with_depth(pixels, DType::u8), 3);
  const uint8_t* levels = levels_of<uint8_t>(rgb).data();
  for_each_run(rgb.size() / 3, [&](int64_t i) { return pack_colour(levels + 3 * i); }, visit);
}

/// The value of a pixel of this colour, or -1 if the format has none for it.
int64_t value_of_colour(const MaskFormat& format, int64_t colour) {
  if (format.form == Form::colour) return colour;
  if (format.form != Form::palette) return colour % grey_step == 0 ? colour / grey_step : -1;
  const auto found = std::ranges::find(format.palette, colour);
  return found == format.palette.end() ? -1 : found - format.palette.begin();
}

uint8_t class_of_value(const MaskFormat& format, int64_t value) {
  const auto found = std::ranges::find(format.values, value);
  if (found != format.values.end()) return found - format.values.begin();
  return std::ranges::count(format.ignored, value) > 0 ? MaskFormat::ignored_class
                                                       : MaskFormat::unknown_class;
}

std::vector<int64_t> packed(const Palette& palette) {
  std::vector<int64_t> colours;
  for (const auto& rgb : palette) colours.push_back(pack_colour(rgb.data()));
  return colours;
}

/// Whether one is the start of the other: writers drop the unused end of a palette.
bool palettes_agree(const std::vector<int64_t>& a, const std::vector<int64_t>& b) {
  const auto [rest_of_a, rest_of_b] = std::ranges::mismatch(a, b);
  return rest_of_a == a.end() || rest_of_b == b.end();
}

void count_value(std::map<int64_t, int64_t>& counts, int64_t value, int64_t pixels) {
  if (counts.size() < most_counted_values || counts.contains(value)) counts[value] += pixels;
}

}  // namespace

void MaskFormat::validate() const {
  const std::array<int64_t, 4> limits{1 << 8, 1 << 16, std::ssize(palette), 1 << 24};
  const auto fits = [&](int64_t value) {
    return value >= 0 && value < limits.at(static_cast<size_t>(form));
  };
  if (values.size() < 2 || values.size() > unknown_class || palette.size() > 256 ||
      (is_two_tone && values.size() != 2) || !std::ranges::all_of(values, fits)) {
    fail("masks need from 2 to {} classes, each with a value that they can hold", unknown_class);
  }
}

std::string MaskFormat::name_of(int64_t value) const {
  return form == Form::colour ? fmt::format("#{:06x}", value) : std::to_string(value);
}

std::vector<std::string> MaskFormat::class_names() const {
  std::vector<std::string> names;
  for (const int64_t value : values) names.push_back(name_of(value));
  return names;
}

Tensor MaskFormat::classes_of(const Picture& mask) const {
  Tensor classes = blank_picture(DType::u8, 1, size_of(mask.pixels));
  uint8_t* next = levels_of<uint8_t>(classes).data();
  const auto add_value = [&](int64_t value, int64_t length) {
    next = std::fill_n(next, length, class_of_value(*this, value));
  };
  if (is_two_tone) {
    for_each_colour_run(mask.pixels, [&](int64_t colour, int64_t length) {
      next = std::fill_n(next, length, brightness_of(colour) / 128);
    });
  } else if (form == Form::palette && mask.indices.defined() &&
             palettes_agree(palette, packed(mask.palette))) {
    for_each_level_run<uint8_t>(mask.indices, add_value);
  } else if (is_deep_grey(mask) && (form == Form::grey || form == Form::grey16)) {
    for_each_level_run<uint16_t>(mask.pixels, add_value);
  } else {
    for_each_colour_run(mask.pixels, [&](int64_t colour, int64_t length) {
      add_value(value_of_colour(*this, colour), length);
    });
  }
  return classes;
}

Picture MaskFormat::mask_of(const Tensor& classes) const {
  const Tensor pixels = blank_picture(form == Form::grey16 ? DType::u16 : DType::u8,
                                      form == Form::colour ? 3 : 1, size_of(classes));
  visit_depth(pixels.dtype(), [&]<class Pixel>(std::type_identity<Pixel>) {
    Pixel* next = levels_of<Pixel>(pixels).data();
    for (const uint8_t label : levels_of<uint8_t>(classes)) {
      if (form == Form::colour) {
        next = std::ranges::copy(unpack_colour(values[label]), next).out;
      } else {
        *next++ = static_cast<Pixel>(values[label]);
      }
    }
  });
  if (form != Form::palette) return {pixels};
  Picture mask{.indices = pixels};
  for (const int64_t colour : palette) mask.palette.push_back(unpack_colour(colour));
  return mask;
}

MaskCensus::MaskCensus(const Picture& mask)
    : palette_(packed(mask.palette)),
      shares_a_palette_(mask.indices.defined()),
      has_colour_(mask.pixels.dim(1) == 3),
      is_lossy_(mask.is_lossy) {
  if (mask.pixels.dtype() == DType::f32) fail("a mask needs whole numbers from 0 to 65535");
  if (is_deep_grey(mask)) {
    for_each_level_run<uint16_t>(mask.pixels, [&](int64_t level, int64_t length) {
      count_value(deep_levels_, level, length);
    });
    return;
  }
  for_each_colour_run(mask.pixels, [&](int64_t colour, int64_t length) {
    count_value(colours_, colour, length);
    brightness_.at(brightness_of(colour)) += length;
  });
  if (!shares_a_palette_) return;
  for_each_level_run<uint8_t>(mask.indices,
                              [&](int64_t index, int64_t length) { indices_[index] += length; });
}

void MaskCensus::add(const MaskCensus& other) {
  for (const auto& [colour, pixels] : other.colours_) count_value(colours_, colour, pixels);
  for (const auto& [level, pixels] : other.deep_levels_) count_value(deep_levels_, level, pixels);
  for (const auto& [index, pixels] : other.indices_) indices_[index] += pixels;
  std::ranges::transform(brightness_, other.brightness_, brightness_.begin(), std::plus{});
  shares_a_palette_ =
      shares_a_palette_ && other.shares_a_palette_ && palettes_agree(palette_, other.palette_);
  if (other.palette_.size() > palette_.size()) palette_ = other.palette_;
  has_colour_ = has_colour_ || other.has_colour_;
  is_lossy_ = is_lossy_ || other.is_lossy_;
}

Form MaskCensus::form() const {
  if (shares_a_palette_) return Form::palette;
  if (has_colour_) return Form::colour;
  return deep_levels_.empty() ? Form::grey : Form::grey16;
}

MaskCensus::Counts MaskCensus::counts_as(const MaskFormat& format) const {
  if (format.form == Form::palette && shares_a_palette_ &&
      palettes_agree(format.palette, palette_)) {
    return indices_;
  }
  Counts counts;
  for (const auto& [colour, pixels] : colours_) counts[value_of_colour(format, colour)] += pixels;
  const bool is_grey = format.form == Form::grey || format.form == Form::grey16;
  for (const auto& [level, pixels] : deep_levels_) {
    const int64_t colour = int64_t{to_pixel<uint8_t>(static_cast<float>(level) / 257)} * grey_step;
    counts[is_grey ? level : value_of_colour(format, colour)] += pixels;
  }
  return counts;
}

std::optional<MaskFormat> MaskCensus::two_tones() const {
  const auto pixels_in = [&](int begin, int end) {
    return std::accumulate(brightness_.begin() + begin, brightness_.begin() + end, int64_t{0});
  };
  const int64_t dark = pixels_in(0, 32);
  const int64_t light = pixels_in(224, 256);
  // Numbered classes also crowd the dark end, beside a white border, but leave the middle empty.
  const bool is_soft = colours_.size() > 32 && pixels_in(64, 192) > 0;
  const bool has_ringing = is_lossy_ && colours_.size() > 2;
  if (!(is_soft || has_ringing) || dark == 0 || light == 0 ||
      (dark + light) * 5 < pixels_in(0, 256) * 4) {
    return {};
  }
  return MaskFormat{.values = {0, 255}, .is_two_tone = true};
}

MaskFormat MaskCensus::format(const std::vector<std::string>& ignore) const {
  if (const auto format = shares_a_palette_ || !ignore.empty() ? std::nullopt : two_tones()) {
    return *format;
  }
  if (is_lossy_ && colours_.size() > 2) {
    fail("the masks are compressed with loss, which has blurred their classes; save them as PNG");
  }
  MaskFormat format{form()};
  if (format.form == Form::palette) format.palette = palette_;
  std::set unmatched(ignore.begin(), ignore.end());
  for (const auto& [value, pixels] : counts_as(format)) {
    (unmatched.erase(format.name_of(value)) > 0 ? format.ignored : format.values).push_back(value);
  }
  if (format.values.size() > MaskFormat::unknown_class) {
    fail(
        "the masks have more than {} values, so they do not name classes; for pictures as "
        "targets, use --task translate",
        MaskFormat::unknown_class);
  }
  if (!unmatched.empty()) {
    fail<UsageError>("no mask has the value {} to ignore; they have {}", *unmatched.begin(),
                     fmt::join(format.class_names(), ", "));
  }
  if (format.values.size() < 2) fail("the masks have only one class");
  return format;
}

std::vector<int64_t> MaskCensus::count_pixels(const MaskFormat& format) const {
  std::vector<int64_t> pixels(format.values.size());
  if (format.is_two_tone) {
    for (int level = 0; level < 256; ++level) pixels[level / 128] += brightness_.at(level);
    return pixels;
  }
  for (const auto& [value, count] : counts_as(format)) {
    const uint8_t label = class_of_value(format, value);
    if (label == MaskFormat::unknown_class) {
      fail("the masks have values besides those of the model's classes, {}",
           fmt::join(format.class_names(), ", "));
    }
    if (label != MaskFormat::ignored_class) pixels[label] += count;
  }
  return pixels;
}

}  // namespace convoy::detail
