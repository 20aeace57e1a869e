#include "model/lettering.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <ranges>
#include <vector>

#include "base/text.hpp"
#include "data/pictures/pixels.hpp"
#include "model/glyphs.hpp"

namespace convoy::detail {
namespace {

/// In the units of the glyphs' grid.
struct PenPoint {
  double x, y;
};
struct PenLine {
  PenPoint from, to;
};
using PenLines = std::vector<PenLine>;

/// A byte that is not UTF-8 becomes the replacement character.
std::u32string code_points_of(std::string_view text) {
  std::u32string points;
  while (!text.empty()) {
    utf8proc_int32_t point = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &point);
    points.push_back(length > 0 ? static_cast<char32_t>(point) : U'\ufffd');
    text.remove_prefix(std::max<utf8proc_ssize_t>(length, 1));
  }
  return points;
}

/// A letter, followed by its accents.
std::u32string parts_of_letter(char32_t letter) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(letter), bytes.data());
  return code_points_of(decomposed(std::string(bytes.begin(), bytes.begin() + length)));
}

/// Scaled about the left end of the baseline, and then moved.
PenLines pen_lines_of(std::string_view strokes, PenPoint shift = {0, 0}, double scale = 1) {
  PenLines lines;
  for (const auto word : std::views::split(strokes, ' ')) {
    const std::string_view stroke(word.begin(), word.end());
    const auto point = [&](size_t at) {
      return PenPoint{(stroke[at] - '0') * scale + shift.x,
                      (stroke[at + 1] - '0' - glyph_baseline) * scale + glyph_baseline + shift.y};
    };
    if (stroke.size() == 2) lines.push_back({point(0), point(0)});
    for (size_t at = 2; at < stroke.size(); at += 2) lines.push_back({point(at - 2), point(at)});
  }
  return lines;
}

double right_edge_of(const PenLines& lines) {
  double edge = 0;
  for (const auto& [from, to] : lines) edge = std::max({edge, from.x, to.x});
  return edge;
}

double top_edge_of(const PenLines& lines) {
  double edge = glyph_baseline;
  for (const auto& [from, to] : lines) edge = std::min({edge, from.y, to.y});
  return edge;
}

/// A small letter without a glyph of its own is a small capital.
PenLines plain_letter(char32_t letter) {
  if (const auto strokes = strokes_of_glyph(letter)) return pen_lines_of(*strokes);
  const auto capital = static_cast<char32_t>(utf8proc_toupper(static_cast<int32_t>(letter)));
  if (const auto strokes = strokes_of_glyph(capital)) return pen_lines_of(*strokes, {0, 0}, 0.75);
  return pen_lines_of(missing_glyph);
}

void add_accent(PenLines& letter, char32_t accent) {
  const std::optional<std::string_view> strokes = strokes_of_glyph(accent);
  if (!strokes) return;
  const bool is_above = top_edge_of(pen_lines_of(*strokes)) < glyph_baseline;
  const PenPoint shift{right_edge_of(letter) / 2 - 1,
                       is_above ? std::max(top_edge_of(letter), 0.0) - 2.3 : 0};
  std::ranges::copy(pen_lines_of(*strokes, shift), std::back_inserter(letter));
}

PenLines accented_letter(char32_t letter) {
  std::u32string parts = parts_of_letter(letter);
  if (parts.size() > 1 && parts.front() == U'i') parts.front() = U'ı';
  PenLines lines = plain_letter(parts.front());
  for (const char32_t accent : std::u32string_view(parts).substr(1)) add_accent(lines, accent);
  return lines;
}

/// Accents that compose with no letter, and joiners, take no room.
bool takes_room(char32_t point) {
  const utf8proc_category_t kind = utf8proc_category(static_cast<int32_t>(point));
  return kind != UTF8PROC_CATEGORY_MN && kind != UTF8PROC_CATEGORY_CF;
}

PenLines pen_lines_of_text(std::string_view text) {
  constexpr size_t most_letters = 40;
  std::u32string letters = code_points_of(composed(text));
  std::erase_if(letters, std::not_fn(takes_room));
  if (letters.size() > most_letters) letters = letters.substr(0, most_letters - 3) + U"...";
  PenLines all;
  double left = 1;
  for (const char32_t letter : letters) {
    const PenLines lines = accented_letter(letter);
    for (const auto& [from, to] : lines)
      all.push_back({{from.x + left, from.y}, {to.x + left, to.y}});
    left += (lines.empty() ? 1.5 : right_edge_of(lines)) + 2;
  }
  return all;
}

double distance_from_line(const PenLine& line, PenPoint point) {
  const double dx = line.to.x - line.from.x;
  const double dy = line.to.y - line.from.y;
  const double x = point.x - line.from.x;
  const double y = point.y - line.from.y;
  const double squared = dx * dx + dy * dy;
  const double along = squared > 0 ? std::clamp((x * dx + y * dy) / squared, 0.0, 1.0) : 0;
  return std::hypot(x - along * dx, y - along * dy);
}

}  // namespace

bool can_letter(std::string_view text) {
  return std::ranges::all_of(code_points_of(decomposed(text)), [](char32_t letter) {
    const auto capital = static_cast<char32_t>(utf8proc_toupper(static_cast<int32_t>(letter)));
    return !takes_room(letter) || strokes_of_glyph(letter) || strokes_of_glyph(capital);
  });
}

Tensor lettering_of(std::string_view text, int64_t height) {
  // A line runs from above a capital's accent to below the descenders.
  constexpr double headroom = 3;
  constexpr double units_in_a_line = 12;
  constexpr double pen_radius = 0.42;
  const double unit = static_cast<double>(height) / units_in_a_line;
  const PenLines lines = pen_lines_of_text(text);
  const auto width = static_cast<int64_t>((right_edge_of(lines) + 1) * unit) + 1;
  Tensor cover = blank_picture(DType::u8, 1, {height, width});
  const std::span<uint8_t> levels = levels_of<uint8_t>(cover);
  std::ranges::fill(levels, 0);
  const auto pixels_around = [&](double a, double b, int64_t count) {
    const auto pixel = [&](double at) {
      return std::clamp<int64_t>(std::llround(at * unit), 0, count);
    };
    return std::views::iota(pixel(std::min(a, b) - 1), pixel(std::max(a, b) + 1));
  };
  for (const PenLine& line : lines) {
    for (const int64_t i : pixels_around(line.from.y + headroom, line.to.y + headroom, height)) {
      for (const int64_t j : pixels_around(line.from.x, line.to.x, width)) {
        const PenPoint centre{(static_cast<double>(j) + 0.5) / unit,
                              (static_cast<double>(i) + 0.5) / unit - headroom};
        const double covered = (pen_radius - distance_from_line(line, centre)) * unit + 0.5;
        uint8_t& level = levels[i * width + j];
        level = std::max(level, static_cast<uint8_t>(255 * std::clamp(covered, 0.0, 1.0)));
      }
    }
  }
  return cover;
}

}  // namespace convoy::detail
