#include "data/tables/pixel_columns.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/layouts/roles.hpp"
#include "data/reading.hpp"
#include "data/tables/tag_cells.hpp"

namespace convoy::detail {
namespace {

constexpr int64_t least_side = 8;

/// NaN for what is no number.
std::vector<float> pixels_in_row(const Table& table, int64_t row, const PixelColumns& columns) {
  std::vector<float> pixels;
  if (columns.places.size() == 1) {
    for (const std::string& piece : pieces_of(table.text(row, columns.places[0]), " ,;[]\n"))
      pixels.push_back(number_in<float>(piece).value_or(NAN));
    return pixels;
  }
  pixels.reserve(columns.places.size());
  for (const int64_t column : columns.places)
    pixels.push_back(static_cast<float>(table.number(row, column).value_or(NAN)));
  return pixels;
}

std::vector<std::vector<float>> some_rows(const Table& table, const PixelColumns& columns) {
  std::vector<std::vector<float>> rows(std::min<int64_t>(table.count(), 64));
  for (int64_t i = 0; i < std::ssize(rows); ++i)
    rows[i] = pixels_in_row(table, i * table.count() / std::ssize(rows), columns);
  return rows;
}

/// The mean difference between values that lie so far apart.
double roughness(const std::vector<std::vector<float>>& rows, size_t distance) {
  double sum = 0, count = 0;
  for (const std::vector<float>& row : rows) {
    for (size_t i = distance; i < row.size(); ++i) {
      if (const double step = std::abs(row[i] - row[i - distance]); std::isfinite(step)) {
        sum += step;
        ++count;
      }
    }
  }
  return sum / std::max(count, 1.0);
}

/// The square, grey or in colour, that has so many values.
std::optional<PixelColumns> as_square(const std::vector<int64_t>& places, int64_t values) {
  for (const int64_t channels : {1, 3}) {
    const int64_t side = std::llround(std::sqrt(values / channels));
    if (side >= least_side && side * side * channels == values)
      return PixelColumns{places, {side, side}, channels};
  }
  return std::nullopt;
}

/// Whether a pixel is more like the one below it than like one that is half a row away.
bool shows_pictures(const Table& table, const PixelColumns& columns) {
  const auto rows = some_rows(table, columns);
  const auto is_a_level = [](float value) {
    return value >= 0 && value <= UINT8_MAX && value == std::round(value);
  };
  if (!std::ranges::all_of(rows | std::views::join, is_a_level)) return false;
  const auto side = static_cast<size_t>(columns.size[1]),
             channels = static_cast<size_t>(columns.channels);
  return std::min(roughness(rows, side), roughness(rows, side * channels)) <
         0.8 * roughness(rows, side / 2);
}

/// Columns such as `pixel0` to `pixel783`, `pixel_0_0` to `pixel_7_7`, or `1x1` to `28x28`.
std::optional<PixelColumns> named_pixels(const Table& table, const ChosenRoles& roles) {
  const auto place_in = [&](int64_t column) {
    std::vector<int64_t> numbers;
    NameWords words;
    for (const std::string& token : tokens_of(table.names()[column])) {
      const auto number = number_in<int32_t>(token);
      number ? numbers.push_back(*number) : words.push_back(token);
    }
    const bool is_a_pixel =
        !roles[column] && words.size() == 1 && numbers.size() <= 2 &&
        (has_any(words, {"pixel", "pix", "px"}) || (words[0] == "x" && numbers.size() == 2));
    return is_a_pixel ? numbers : std::vector<int64_t>();
  };
  std::multimap<std::vector<int64_t>, int64_t> by_place;
  for (int64_t column = 0; column < table.width(); ++column) {
    if (std::vector<int64_t> place = place_in(column); !place.empty())
      by_place.emplace(std::move(place), column);
  }
  const int64_t count = std::ssize(by_place);
  if (count < least_side * least_side) return std::nullopt;
  const auto columns = std::views::values(by_place);
  const std::vector<int64_t> places(columns.begin(), columns.end());
  const std::vector<int64_t>&from = by_place.begin()->first, &to = by_place.rbegin()->first;
  if (from.size() == 2 && to.size() == 2) {
    const Size2 size{to[0] - from[0] + 1, to[1] - from[1] + 1};
    if (size[0] * size[1] == count) return PixelColumns{places, size};
  }
  return as_square(places, count);
}

std::optional<PixelColumns> listed_pixels(const Table& table, const ChosenRoles& roles) {
  for (int64_t column = 0; column < table.width(); ++column) {
    if (roles[column] || std::ssize(table.text(0, column)) < least_side * least_side) continue;
    const auto rows = some_rows(table, {{column}, {}});
    const auto is_alike = [&](const std::vector<float>& row) {
      return row.size() == rows[0].size() &&
             std::ranges::all_of(row, [](float value) { return std::isfinite(value); });
    };
    const auto square = as_square({column}, std::ssize(rows[0]));
    if (!square || 2 * std::ranges::count_if(rows, is_alike) <= std::ssize(rows)) continue;
    if (has_any(tokens_of(table.names()[column]), {"pixel", "pixels", "image", "img"}) ||
        shows_pictures(table, *square))
      return square;
  }
  return std::nullopt;
}

/// The mean difference between two columns, which is infinite if one has words.
double difference_between(const Table& table, int64_t column, int64_t other) {
  const int64_t rows = std::min<int64_t>(table.count(), 1000);
  double sum = 0;
  for (int64_t i = 0; i < rows; ++i) {
    const int64_t row = i * table.count() / rows;
    const std::optional<double> one = table.number(row, column), two = table.number(row, other);
    sum += one && two ? std::abs(*one - *two) : INFINITY;
  }
  return sum / static_cast<double>(rows);
}

/// Without names, only the values can tell: those of all the columns, or all but one at either end.
std::optional<PixelColumns> unnamed_pixels(const Table& table, const ChosenRoles& roles) {
  constexpr int64_t least_unnamed_side = 16;
  const int64_t last = table.width() - 1;
  std::vector<int64_t> places(table.width());
  std::iota(places.begin(), places.end(), 0);
  std::optional<PixelColumns> found = as_square(places, table.width());
  if (!found) found = as_square(places, last);
  if (!found || found->size[0] < least_unnamed_side) return std::nullopt;
  if (!as_square(places, table.width())) {
    // A pixel is like its neighbour in its own channel, and a label is not.
    const double at_start = difference_between(table, 0, found->channels),
                 at_end = difference_between(table, last, last - found->channels);
    const bool leads = roles[0] || (!roles[last] && at_start > 2 * at_end);
    if (!leads && !roles[last] && !(at_end > 2 * at_start)) return std::nullopt;
    std::erase(found->places, leads ? 0 : last);
  }
  const bool are_free = std::ranges::none_of(
      found->places, [&](int64_t column) { return roles[column].has_value(); });
  return are_free && shows_pictures(table, *found) ? found : std::nullopt;
}

}  // namespace

RowCheck PixelColumns::check(const Table& table) const {
  return {places[0], [table, own = *this](int64_t row) -> std::optional<std::string> {
            const std::vector<float> pixels = pixels_in_row(table, row, own);
            const int64_t wanted = own.size[0] * own.size[1] * own.channels;
            if (std::ssize(pixels) != wanted)
              return fmt::format("it has {} pixels, and others have {}", pixels.size(), wanted);
            const auto bad =
                std::ranges::find_if_not(pixels, [](float value) { return std::isfinite(value); });
            if (bad == pixels.end()) return std::nullopt;
            return fmt::format("pixel {} from here on is not a number", bad - pixels.begin() + 1);
          }};
}

PictureSet PixelColumns::read(const Table& table, const std::vector<int64_t>& rows,
                              std::optional<PixelLevels> levels) const {
  const int64_t plane = size[0] * size[1];
  const auto sample = some_rows(table, *this);
  // Only in the right order does a pixel lie one row from the one below it.
  const bool is_planar =
      channels > 1 && roughness(sample, size[1]) < roughness(sample, size[1] * channels);
  const Tensor floats =
      allocate_tensor({DType::f32, {std::ssize(rows), channels, size[0], size[1]}}, Device::cpu());
  const std::span<float> all = levels_of<float>(floats);
  for_each_in_parallel(std::ssize(rows), [&](int64_t i) {
    const std::vector<float> pixels = pixels_in_row(table, rows[i], *this);
    const std::span<float> own = all.subspan(i * plane * channels);
    for (int64_t k = 0; k < plane * channels; ++k)
      own[is_planar ? k % plane * channels + k / plane : k] = pixels[k];
  });
  const auto is_a_byte = [](float value) {
    return value >= 0 && value <= UINT8_MAX && value == std::round(value);
  };
  const bool are_bytes = std::ranges::all_of(all, is_a_byte) &&
                         (levels ? levels->depth == DType::u8 : std::ranges::max(all) > 1);
  if (!are_bytes) return {table.source(), floats};
  const Tensor bytes = allocate_tensor({DType::u8, floats.shape()}, Device::cpu());
  std::ranges::transform(all, levels_of<uint8_t>(bytes).begin(),
                         [](float value) { return static_cast<uint8_t>(value); });
  return {table.source(), bytes};
}

std::optional<PixelColumns> find_pixel_columns(const Table& table, const ChosenRoles& roles) {
  if (table.is_array()) return std::nullopt;
  for (const auto find : {named_pixels, listed_pixels, unnamed_pixels}) {
    if (auto found = find(table, roles)) return found;
  }
  return std::nullopt;
}

}  // namespace convoy::detail
