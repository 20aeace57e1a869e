#include "data/targets/mask_format.hpp"

#include "base/errors.hpp"
#include "data/pictures/measurements.hpp"
#include "data/targets/mask_values.hpp"

namespace convoy::detail {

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
  names.reserve(values.size());
  for (const int64_t value : values) names.push_back(name_of(value));
  return names;
}

Tensor MaskFormat::classes_of(const Picture& mask) const {
  if (mask.pixels.dtype() == DType::f32) return classes_of(with_whole_levels(mask));
  Tensor classes = blank_picture(DType::u8, 1, size_of(mask.pixels));
  uint8_t* next = levels_of<uint8_t>(classes).data();
  const auto add_value = [&](int64_t value, int64_t length) {
    next = std::fill_n(next, length, class_of_value(*this, value));
  };
  if (rounds_tones(*this, mask.is_lossy)) {
    for_each_colour_run(mask.pixels, [&](int64_t colour, int64_t length) {
      next = std::fill_n(next, length, brightness_of(colour) / 128);
    });
  } else if (form == Form::palette && mask.indices.defined() &&
             palettes_agree(palette, packed(mask.palette))) {
    for_each_level_run<uint8_t>(mask.indices, add_value);
  } else if (is_deep_grey(mask) && is_grey(*this)) {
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

std::pair<MaskFormat, std::vector<std::string>> format_of_named_classes(
    const std::vector<std::string>& names, const std::vector<std::string>& ignore) {
  for (const std::string& name : ignore) {
    if (name != no_void && std::ranges::count(names, name) == 0)
      fail<UsageError>("no outline has the class '{}' to ignore{}", name,
                       suggestion(name, {names.begin(), names.end()}));
  }
  MaskFormat format;
  std::vector<std::string> kept;
  for (int64_t level = 0; level < std::ssize(names); ++level) {
    const bool is_ignored = std::ranges::count(ignore, names[level]) > 0;
    (is_ignored ? format.ignored : format.values).push_back(level);
    if (!is_ignored) kept.push_back(names[level]);
  }
  format.ignored.push_back(MaskFormat::ignored_class);
  if (kept.size() < 2) fail("the outlines give only one class");
  return {format, kept};
}

}  // namespace convoy::detail
