#include "model/drawing.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "data/pictures/framing.hpp"
#include "data/pictures/measurements.hpp"
#include "data/pictures/pixels.hpp"
#include "model/lettering.hpp"

namespace convoy::detail {
namespace {

constexpr Colour paper{255, 255, 255};
constexpr Colour ink{0, 0, 0};

/// Each from 0 to 1.
Colour colour_of_hsv(double hue, double saturation, double value) {
  Colour colour{};
  for (size_t c = 0; c < colour.size(); ++c) {
    const double sector = std::fmod(6 * hue + 5 - 2 * static_cast<double>(c), 6);
    const double fading = std::clamp(std::min(sector, 4 - sector), 0.0, 1.0);
    colour.at(c) = static_cast<uint8_t>(std::lround(255 * value * (1 - saturation * fading)));
  }
  return colour;
}

/// Lays a colour on one pixel. The opacity is out of 255.
void lay_colour(uint8_t* pixel, Colour colour, int opacity) {
  for (const uint8_t level : colour) {
    *pixel = static_cast<uint8_t>((level * opacity + *pixel * (255 - opacity) + 127) / 255);
    ++pixel;
  }
}

/// The region lies within the picture. `opacity` is that of each of its pixels in turn.
void lay_on_region(const Tensor& picture, const Region& region, Colour colour,
                   const auto& opacity) {
  uint8_t* pixels = levels_of<uint8_t>(picture).data();
  const auto [rows, columns] = region.size;
  for (int64_t i = 0; i < rows; ++i) {
    uint8_t* row = pixels + 3 * ((region.corner[0] + i) * picture.dim(3) + region.corner[1]);
    for (int64_t j = 0; j < columns; ++j) lay_colour(row + 3 * j, colour, opacity(i * columns + j));
  }
}

void fill_region(const Tensor& picture, const Region& region, Colour colour) {
  lay_on_region(picture, region, colour, [](int64_t) { return 255; });
}

}  // namespace

Palette distinct_colours(int64_t count) {
  Palette colours(count);
  // Steps of the golden ratio keep any number of hues apart.
  constexpr std::array<std::array<double, 2>, 3> shades{{{0.9, 1}, {1, 0.65}, {0.45, 1}}};
  constexpr int64_t hues_in_a_shade = 8;
  for (int64_t i = 0; i + 1 < count; ++i) {
    const auto [saturation, value] = shades.at(i / hues_in_a_shade % shades.size());
    colours[i + 1] =
        colour_of_hsv(std::fmod(static_cast<double>(i) / std::numbers::phi, 1), saturation, value);
  }
  return colours;
}

Drawing::Drawing(const Picture& picture, Use use)
    : use_(use), pixels_(blank_picture(DType::u8, 3, size_of(picture.pixels))) {
  const bool has_colour = picture.pixels.dim(1) == 3;
  // Deep pictures seldom fill their range, and would look black.
  const bool is_plain = picture.pixels.dtype() == DType::u8 && !are_measurements(picture.pixels);
  Tensor shown = is_plain ? picture.pixels : ContrastStretch(picture.pixels).show(picture.pixels);
  if (picture.alpha.defined()) shown = laid_on_white(shown, with_depth(picture.alpha, DType::u8));
  paste(pixels_, with_channels(shown, 3), {0, 0});
  if (has_colour) colour_profile_ = picture.colour_profile;
}

void Drawing::tint(const Tensor& labels, std::span<const Colour> colours) {
  const Size2 size = size_of(pixels_);
  const Size2 labelled = size_of(labels);
  const auto label_at = [&, all = levels_of<uint8_t>(labels)](int64_t i, int64_t j) {
    const int64_t row = std::clamp<int64_t>(i, 0, size[0] - 1) * labelled[0] / size[0];
    return all[row * labelled[1] + std::clamp<int64_t>(j, 0, size[1] - 1) * labelled[1] / size[1]];
  };
  const int64_t outline = 1 + std::ranges::max(size) / 1500;
  uint8_t* pixel = levels_of<uint8_t>(pixels_).data();
  for (int64_t i = 0; i < size[0]; ++i) {
    for (int64_t j = 0; j < size[1]; ++j, pixel += 3) {
      const uint8_t label = label_at(i, j);
      const bool is_inside = label_at(i - outline, j) == label &&
                             label_at(i + outline, j) == label &&
                             label_at(i, j - outline) == label && label_at(i, j + outline) == label;
      lay_colour(pixel, colours[label], is_inside ? 115 : 230);
    }
  }
}

void Drawing::glow(const Tensor& heat, const Box& over) {
  const Size2 size = size_of(pixels_);
  const auto [rows, columns] = size_of(heat);
  const std::span<const float> levels = levels_of<float>(heat);
  const auto between = [](double place, int64_t cells, const auto& at) {
    place = std::clamp(place * static_cast<double>(cells) - 0.5, 0.0, cells - 1.0);
    const auto first = static_cast<int64_t>(place);
    return std::lerp(at(first), at(std::min(first + 1, cells - 1)),
                     place - static_cast<double>(first));
  };
  std::array<Colour, 256> ramp{};
  for (size_t k = 0; k < ramp.size(); ++k)
    ramp.at(k) = colour_of_hsv(0.65 * (1 - k / 255.0) + 0.013, 1, 1);
  uint8_t* pixel = levels_of<uint8_t>(pixels_).data();
  for (int64_t i = 0; i < size[0]; ++i) {
    for (int64_t j = 0; j < size[1]; ++j, pixel += 3) {
      if (!over.holds(j + 0.5F, i + 0.5F)) continue;
      const double level =
          between((i + 0.5 - over.top) / over.height(), rows, [&, count = columns](int64_t row) {
            return between((j + 0.5 - over.left) / over.width(), count,
                           [&](int64_t column) { return double{levels[row * count + column]}; });
          });
      if (level > 0)
        lay_colour(pixel, ramp.at(std::lround(255 * std::min(level, 1.0))),
                   static_cast<int>(130 * std::min(2 * level, 1.0)));
    }
  }
}

int64_t Drawing::enlarge_to(int64_t least_side) {
  const Size2 size = size_of(pixels_);
  const int64_t factor = ceil_div(least_side, std::ranges::max(size));
  if (factor == 1 || use_ == Use::frame) return 1;
  const Tensor small =
      std::exchange(pixels_, blank_picture(DType::u8, 3, Region{.size = size}.scaled(factor).size));
  const uint8_t* from = levels_of<uint8_t>(small).data();
  uint8_t* to = levels_of<uint8_t>(pixels_).data();
  for (int64_t i = 0; i < size[0] * factor; ++i) {
    for (int64_t j = 0; j < size[1] * factor; ++j)
      to = std::copy_n(from + 3 * (i / factor * size[1] + j / factor), 3, to);
  }
  return factor;
}

void Drawing::outline(const Box& box, Colour colour, std::optional<int64_t> thickness) {
  const Size2 size = size_of(pixels_);
  const int64_t wanted = thickness.value_or(std::max<int64_t>(std::ranges::max(size) / 400, 2));
  const auto line = static_cast<float>(wanted);
  const auto [corner, sides] =
      region_around({box.left - line, box.top - line, box.right + line, box.bottom + line}, size);
  const int64_t rows = std::min(wanted, sides[0]), columns = std::min(wanted, sides[1]);
  for (const int64_t top : {corner[0], corner[0] + sides[0] - rows})
    fill_region(pixels_, {{top, corner[1]}, {rows, sides[1]}}, colour);
  for (const int64_t left : {corner[1], corner[1] + sides[1] - columns})
    fill_region(pixels_, {{corner[0], left}, {sides[0], columns}}, colour);
}

void Drawing::caption(const Tensor& lettering, Size2 corner, Colour colour) {
  const Region plate{corner,
                     {std::min(lettering.dim(2), pixels_.dim(2) - corner[0]),
                      std::min(lettering.dim(3), pixels_.dim(3) - corner[1])}};
  fill_region(pixels_, plate, colour);
  const bool is_light = 0.299 * colour[0] + 0.587 * colour[1] + 0.114 * colour[2] > 128;
  const Tensor cover = cut_out(lettering, {.size = plate.size});
  lay_on_region(pixels_, plate, is_light ? ink : paper,
                [levels = levels_of<uint8_t>(cover)](int64_t k) { return levels[k]; });
}

void Drawing::add_to_legend(Colour colour, std::string text) {
  legend_.push_back({colour, std::move(text)});
}

Picture Drawing::finish() const {
  if (legend_.empty()) return {.pixels = pixels_, .colour_profile = colour_profile_};
  const Tensor page = with_legend_below();
  if (use_ == Use::file) return {.pixels = page, .colour_profile = colour_profile_};
  const auto [height, width] = size_of(pixels_);
  const int64_t rows = std::min(page.dim(2) - height, height / 4);
  Tensor frame = cut_out(page, {.size = {height, width}});
  paste(frame, cut_out(page, {{height, 0}, {rows, width}}), {height - rows, 0});
  return {frame};
}

Tensor Drawing::with_legend_below() const {
  const auto [height, width] = size_of(pixels_);
  // Letters stay legible in a tiny picture, and in a large one that is shrunk to a screen.
  const int64_t line = std::max<int64_t>(std::min(width, 2 * height) / 36, 24);
  const int64_t gap = line / 4;
  Tensors texts;
  int64_t column = 0;
  for (const Entry& entry : legend_) {
    const Tensor& text = texts.emplace_back(lettering_of(entry.text, line));
    column = std::max(column, line + gap + text.dim(3) + 2 * gap);
  }
  const int64_t columns = std::max<int64_t>(width / column, 1);
  const int64_t rows = ceil_div(std::ssize(legend_), columns);

  const Size2 size{height + rows * line + 2 * gap, std::max(width, column)};
  const Tensor page = blank_picture(DType::u8, 3, size);
  std::ranges::fill(levels_of<uint8_t>(page), paper[0]);
  paste(page, pixels_, {0, 0});
  for (int64_t i = 0; i < std::ssize(legend_); ++i) {
    const int64_t top = height + gap + i % rows * line;
    const int64_t left = gap + i / rows * column;
    const int64_t side = line - gap;
    fill_region(page, {{top + gap / 2, left}, {side, side}}, ink);
    fill_region(page, {{top + gap / 2 + 1, left + 1}, {side - 2, side - 2}}, legend_[i].colour);
    lay_on_region(page, {{top, left + line}, size_of(texts[i])}, ink,
                  [cover = levels_of<uint8_t>(texts[i])](int64_t k) { return cover[k]; });
  }
  return page;
}

}  // namespace convoy::detail
