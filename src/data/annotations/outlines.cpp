#include "data/annotations/outlines.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "base/limits.hpp"

namespace convoy::detail {
namespace {

constexpr int64_t steps_in_a_pixel = 5;

/// Towards zero after adding a half, as COCO's definition has it for negative numbers too.
int64_t on_the_grid(double value) { return static_cast<int64_t>(std::trunc(value + 0.5)); }

struct GridPoint {
  int64_t x;
  int64_t y;
};

/// Visits a point for each step along the edge's longer axis. They are the same in both directions.
void walk_edge(GridPoint from, GridPoint to, const auto& visit) {
  const bool is_flat = std::abs(to.x - from.x) >= std::abs(to.y - from.y);
  if (!is_flat) {
    std::swap(from.x, from.y);
    std::swap(to.x, to.y);
  }
  const bool is_reversed = from.x > to.x;
  if (is_reversed) std::swap(from, to);
  const int64_t length = to.x - from.x;
  const double slope =
      static_cast<double>(to.y - from.y) / static_cast<double>(std::max<int64_t>(length, 1));
  for (int64_t step = 0; step <= length; ++step) {
    const int64_t along = is_reversed ? length - step : step;
    const int64_t across =
        on_the_grid(static_cast<double>(from.y) + slope * static_cast<double>(along));
    visit(is_flat ? GridPoint{from.x + along, across} : GridPoint{across, from.x + along});
  }
}

/// Where the border crosses the middle of a column of pixels, as places down the columns, in order.
std::vector<int64_t> crossings_of(const Polygon& polygon, Size2 size) {
  const int64_t height = size[0], width = size[1];
  std::vector<int64_t> crossings;
  std::optional<GridPoint> last;
  const auto note = [&](GridPoint point) {
    const GridPoint before = std::exchange(last, point).value_or(point);
    const int64_t x = point.x < before.x ? point.x : point.x - 1;
    const int64_t column = x / steps_in_a_pixel;
    if (point.x == before.x || x % steps_in_a_pixel != steps_in_a_pixel / 2 || column >= width)
      return;
    const int64_t row = (std::min(point.y, before.y) + steps_in_a_pixel / 2) / steps_in_a_pixel;
    crossings.push_back(column * height + std::clamp<int64_t>(row, 0, height));
  };
  for (size_t i = 0; i < polygon.size(); i += 2) {
    const size_t next = (i + 2) % polygon.size();
    walk_edge({polygon[i], polygon[i + 1]}, {polygon[next], polygon[next + 1]}, note);
  }
  std::ranges::sort(crossings);
  return crossings;
}

/// Fills from each border at an even place to the next.
void fill_between(const Tensor& mask, const std::vector<int64_t>& borders, uint8_t value) {
  const auto [height, width] = size_of(mask);
  const std::span<uint8_t> pixels = levels_of<uint8_t>(mask);
  for (size_t i = 0; i < borders.size(); i += 2) {
    const int64_t end = i + 1 < borders.size() ? borders[i + 1] : mask.size();
    for (int64_t at = borders[i]; at < end;) {
      const int64_t column = at / height, top = column * height;
      for (; at < std::min(end, top + height); ++at) pixels[(at - top) * width + column] = value;
    }
  }
}

/// In pixels, by the shoelace formula.
double area_of(const Outline& outline) {
  double area = 0;
  for (size_t i = 1; i < outline.runs.size(); i += 2) area += outline.runs[i];
  for (const Polygon& polygon : outline.polygons) {
    double twice = 0;
    for (size_t i = 0; i < polygon.size(); i += 2) {
      const size_t next = (i + 2) % polygon.size();
      twice += static_cast<double>(polygon[i]) * polygon[next + 1] -
               static_cast<double>(polygon[next]) * polygon[i + 1];
    }
    area += std::abs(twice) / (2 * steps_in_a_pixel * steps_in_a_pixel);
  }
  return area;
}

}  // namespace

Polygon polygon_through(std::span<const double> coordinates) {
  if (coordinates.size() % 2 != 0)
    fail("a polygon has {} coordinates, which are no pairs", coordinates.size());
  Polygon polygon;
  polygon.reserve(coordinates.size());
  for (const double coordinate : coordinates) {
    if (!(std::abs(coordinate) <= limits::picture_side))
      fail("a polygon has the coordinate {}", coordinate);
    polygon.push_back(static_cast<int32_t>(on_the_grid(steps_in_a_pixel * coordinate)));
  }
  return polygon;
}

Polygon rectangle(double left, double top, double right, double bottom) {
  return polygon_through(std::array{left, top, right, top, right, bottom, left, bottom});
}

void OutlinedPicture::put_small_objects_last() {
  std::vector<std::pair<double, size_t>> order;
  order.reserve(outlines.size());
  for (const Outline& outline : outlines)
    order.emplace_back(outline.label == Outline::unknown ? -HUGE_VAL : -area_of(outline),
                       order.size());
  std::ranges::sort(order);
  std::vector<Outline> sorted;
  sorted.reserve(order.size());
  for (const auto& [key, place] : order) sorted.push_back(std::move(outlines[place]));
  outlines = std::move(sorted);
}

void OutlinedPicture::require_fit() const {
  const auto [height, width] = size;
  if (std::min(height, width) < 1 || std::max(height, width) > limits::picture_side ||
      height * width > limits::picture_pixels)
    fail("no picture has a size of {}x{}", height, width);
  for (const Outline& outline : outlines) {
    const int64_t pixels = std::accumulate(outline.runs.begin(), outline.runs.end(), int64_t{0});
    if (!outline.runs.empty() && pixels != height * width)
      fail("an object's runs have {} pixels, and the picture is {}x{}", pixels, height, width);
    for (const Polygon& polygon : outline.polygons) {
      for (size_t i = 0; i < polygon.size(); ++i) {
        // Corners may well lie beyond the edge, but not by more than the picture itself.
        const int64_t side = i % 2 == 0 ? width : height, at = polygon[i] / steps_in_a_pixel;
        if (at < -side || at > 2 * side)
          fail("a corner at {} = {} is far outside the picture of {}x{}", i % 2 == 0 ? 'x' : 'y',
               at, height, width);
      }
    }
  }
}

void fill(const Tensor& mask, const Outline& outline, uint8_t value) {
  for (const Polygon& polygon : outline.polygons)
    fill_between(mask, crossings_of(polygon, size_of(mask)), value);
  std::vector<int64_t> borders(outline.runs.begin(), outline.runs.end());
  std::partial_sum(borders.begin(), borders.end(), borders.begin());
  fill_between(mask, borders, value);
}

}  // namespace convoy::detail
