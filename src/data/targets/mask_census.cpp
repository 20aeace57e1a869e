#include "data/targets/mask_census.hpp"

#include <nlohmann/json.hpp>
#include <numeric>
#include <set>
#include <utility>

#include "base/errors.hpp"
#include "data/targets/mask_values.hpp"

namespace convoy::detail {
namespace {

using Form = MaskFormat::Form;

constexpr int64_t white_colour = 255 * grey_step;
/// Thin lines may well be a class or two. This many values that form no areas come from blending.
constexpr int64_t many_edge_values = 3;

void count_value(std::map<int64_t, int64_t>& counts, int64_t value, int64_t pixels) {
  constexpr size_t most_values = 4096;
  if (counts.size() < most_values || counts.contains(value)) counts[value] += pixels;
}

bool forms_areas(int64_t flat_pixels, int64_t all_pixels) { return 10 * flat_pixels > all_pixels; }

/// Whether one colour is both opaque and transparent, so that only the alpha tells them apart.
bool draws_in_alpha(const Picture& mask) {
  if (!mask.alpha.defined() || mask.indices.defined()) return false;
  const Tensor alpha = with_depth(mask.alpha, DType::u8);
  std::span<uint8_t> rest = levels_of<uint8_t>(alpha);
  std::set<int64_t> opaque, transparent;
  for_each_colour_run(mask.pixels, [&](int64_t colour, int64_t length) {
    const auto [least, most] = std::ranges::minmax(rest.first(length));
    if (least == 0) transparent.insert(colour);
    if (most == 255) opaque.insert(colour);
    rest = rest.subspan(length);
  });
  return std::ranges::any_of(transparent, [&](int64_t colour) { return opaque.contains(colour); });
}

/// Whether the last value is white, and the others are classes' numbers: small, or close together.
/// Levels that were chosen to be seen are spread out.
bool ends_in_void(const MaskFormat& format) {
  constexpr int64_t small_number = 32, close_together = 3;
  std::vector<int64_t> levels = format.values;
  if (format.form == Form::colour) {
    for (int64_t& level : levels) {
      if (level % grey_step != 0) return false;
      level /= grey_step;
    }
  }
  if (levels.size() < 3 || (levels.back() != 255 && levels.back() != 65535)) return false;
  levels.pop_back();
  if (levels.back() <= small_number) return true;
  std::vector<int64_t> gaps;
  for (size_t i = 1; i < levels.size(); ++i) gaps.push_back(levels[i] - levels[i - 1]);
  std::ranges::sort(gaps);
  return gaps[gaps.size() / 2] <= close_together;
}

}  // namespace

MaskCensus::MaskCensus(const Picture& mask)
    : palette_(packed(mask.palette)),
      shares_a_palette_(mask.indices.defined()),
      has_colour_(mask.pixels.dim(1) == 3),
      is_lossy_(mask.is_lossy) {
  if (mask.pixels.dtype() == DType::f32) fail("a mask needs whole numbers from 0 to 65535");
  if (draws_in_alpha(mask)) {
    fail("its classes differ only in their alpha; give each class a colour of its own");
  }
  if (is_deep_grey(mask)) {
    for_each_level_run<uint16_t>(mask.pixels, [&](int64_t level, int64_t length) {
      count_value(deep_levels_, level, length);
    });
    return;
  }
  for_each_colour_run(mask.pixels, [&](int64_t colour, int64_t length) {
    count_value(colours_, colour, length);
    all_.at(brightness_of(colour)) += length;
  });
  count_flat_pixels(mask.pixels);
  has_one_beside_white_ = colours_.contains(grey_step) && colours_.contains(white_colour);
  if (!shares_a_palette_) return;
  for_each_level_run<uint8_t>(mask.indices,
                              [&](int64_t index, int64_t length) { indices_[index] += length; });
}

void MaskCensus::count_flat_pixels(const Tensor& pixels) {
  const Tensor grey = with_channels(with_depth(pixels, DType::u8), 1);
  const auto [height, width] = size_of(grey);
  const uint8_t* row = levels_of<uint8_t>(grey).data();
  for (int64_t i = 1; i < height; ++i, row += width) {
    for (const uint8_t* at = row; at + 1 < row + width; ++at) {
      if (at[1] == *at && at[width] == *at && at[width + 1] == *at) ++flat_.at(*at);
    }
  }
}

void MaskCensus::add(const MaskCensus& other) {
  for (const auto& [colour, pixels] : other.colours_) count_value(colours_, colour, pixels);
  for (const auto& [level, pixels] : other.deep_levels_) count_value(deep_levels_, level, pixels);
  for (const auto& [index, pixels] : other.indices_) indices_[index] += pixels;
  std::ranges::transform(all_, other.all_, all_.begin(), std::plus{});
  std::ranges::transform(flat_, other.flat_, flat_.begin(), std::plus{});
  shares_a_palette_ =
      shares_a_palette_ && other.shares_a_palette_ && palettes_agree(palette_, other.palette_);
  if (other.palette_.size() > palette_.size()) palette_ = other.palette_;
  has_colour_ = has_colour_ || other.has_colour_;
  is_lossy_ = is_lossy_ || other.is_lossy_;
  has_one_beside_white_ = has_one_beside_white_ || other.has_one_beside_white_;
}

std::vector<uint8_t> MaskCensus::to_bytes() const {
  return nlohmann::json::to_cbor(fields_of(*this));
}

MaskCensus MaskCensus::from_bytes(const std::vector<uint8_t>& bytes) {
  const nlohmann::json values = nlohmann::json::from_cbor(bytes);
  MaskCensus census;
  size_t next = 0;
  std::apply([&](auto&... fields) { (values.at(next++).get_to(fields), ...); }, fields_of(census));
  return census;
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
  for (const auto& [level, pixels] : deep_levels_) {
    const int64_t colour = int64_t{to_pixel<uint8_t>(static_cast<float>(level) / 257)} * grey_step;
    counts[is_grey(format) ? level : value_of_colour(format, colour)] += pixels;
  }
  return counts;
}

bool MaskCensus::is_two_tone() const {
  // JPEG turns black and white into levels near them, and those do form areas.
  const int margin = is_lossy_ ? 32 : 1;
  const auto between = [&](const Histogram& levels) {
    return std::accumulate(levels.begin() + margin, levels.end() - margin, int64_t{0});
  };
  const auto any = [](int64_t pixels) { return pixels > 0; };
  const bool has_both = std::any_of(all_.begin(), all_.begin() + margin, any) &&
                        std::any_of(all_.end() - margin, all_.end(), any);
  const bool is_blended = std::ssize(colours_) >= 2 + (is_lossy_ ? 1 : many_edge_values);
  return has_both && is_blended && !forms_areas(between(flat_), between(all_)) &&
         2 * between(all_) < std::accumulate(all_.begin(), all_.end(), int64_t{0});
}

MaskFormat MaskCensus::format(const std::vector<std::string>& ignore) const {
  std::set unmatched(ignore.begin(), ignore.end());
  unmatched.erase(std::string(no_void));
  if (!shares_a_palette_ && unmatched.empty() && is_two_tone())
    return {.values = {0, 255}, .is_two_tone = true};
  if (is_lossy_ && colours_.size() > 2) {
    fail("the masks are compressed with loss, which has blurred their classes; save them as PNG");
  }
  MaskFormat format{form()};
  if (format.form == Form::palette) format.palette = palette_;
  for (const auto& [value, pixels] : counts_as(format)) {
    (unmatched.erase(format.name_of(value)) > 0 ? format.ignored : format.values).push_back(value);
  }
  if (format.values.size() > MaskFormat::unknown_class) {
    fail(
        "the masks have more than {} values, so they do not name classes; give the objects of a "
        "class one value or, for pictures as "
        "targets, use --task translate",
        MaskFormat::unknown_class);
  }
  if (!unmatched.empty()) {
    fail<UsageError>("no mask has the value {} to ignore; they have {}", *unmatched.begin(),
                     fmt::join(format.class_names(), ", "));
  }
  if (format.values.size() < 2) fail("the masks have only one class");
  if (takes_values_as_they_are(ignore)) return format;
  if (const auto signs = doubts(); !signs.empty() && format.values.size() > 2) {
    fail<UsageError>("{}; if each value is a class, give --ignore none", signs.front());
  }
  if (ends_in_void(format)) {
    format.ignored.push_back(format.values.back());
    format.values.pop_back();
  }
  return format;
}

std::vector<std::string> MaskCensus::doubts() const {
  // Blending makes values between those of the areas that meet, on a minority of the pixels.
  int64_t on_edges = 0, pending = 0, edge_pixels = 0;
  bool is_above_an_area = false;
  for (size_t level = 0; level < all_.size(); ++level) {
    if (forms_areas(flat_.at(level), all_.at(level))) {
      on_edges += std::exchange(pending, 0);
      is_above_an_area = true;
    } else if (all_.at(level) > 0) {
      edge_pixels += all_.at(level);
      if (is_above_an_area) ++pending;
    }
  }
  if (on_edges >= many_edge_values &&
      2 * edge_pixels < std::accumulate(all_.begin(), all_.end(), int64_t{0})) {
    return {
        fmt::format("{} of the masks' values lie only on edges, as blending leaves them; resize "
                    "masks by the nearest pixel",
                    on_edges)};
  }
  if (colours_.size() == 3 && all_[0] > 0 && all_[1] > 0 && all_[255] > 0 &&
      !has_one_beside_white_) {
    return {
        "some masks have 1 where others have 255; give them all the same values or, if 255 is "
        "void, give --ignore 255"};
  }
  return {};
}

MaskCensus::Tally MaskCensus::tally(const MaskFormat& format) const {
  Tally tally{std::vector<int64_t>(format.values.size())};
  if (rounds_tones(format, is_lossy_)) {
    for (size_t level = 0; level < all_.size(); ++level)
      tally.pixels[level / 128] += all_.at(level);
    return tally;
  }
  for (const auto& [value, count] : counts_as(format)) {
    const uint8_t label = class_of_value(format, value);
    if (label == MaskFormat::unknown_class) tally.unknown += count;
    if (label < MaskFormat::unknown_class) tally.pixels[label] += count;
  }
  return tally;
}

}  // namespace convoy::detail
