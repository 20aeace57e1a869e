#include "report/chart.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace convoy::detail {
namespace {

using ChartPoints = std::span<const Chart::Point>;

constexpr size_t kMostCurvePoints = 600;
constexpr size_t kMostDottedPoints = 30;
constexpr size_t kMostCloudPoints = 2000;

std::string_view style_of(Chart::Ink ink) {
  constexpr std::array kStyles = {"primary", "secondary", "reference"};
  return kStyles[static_cast<size_t>(ink)];
}

bool can_draw(Chart::Point point) { return is_drawable(point.x) && is_drawable(point.y); }

/// The two ends, and the lowest and highest point of each stretch between them. A stretch with
/// nothing to draw stays a gap.
std::vector<Chart::Point> thinned(ChartPoints points) {
  if (points.size() <= kMostCurvePoints) return {points.begin(), points.end()};
  constexpr size_t kStretches = kMostCurvePoints / 2 - 1;
  const ChartPoints inner = points.subspan(1, points.size() - 2);
  std::vector<Chart::Point> kept = {points.front()};
  for (size_t i = 0; i < kStretches; ++i) {
    const auto begin = inner.begin() + i * inner.size() / kStretches;
    const auto end = inner.begin() + (i + 1) * inner.size() / kStretches;
    std::vector<Chart::Point> drawable;
    std::copy_if(begin, end, std::back_inserter(drawable), can_draw);
    if (drawable.empty()) {
      kept.push_back(*begin);
      continue;
    }
    auto [first, second] = std::ranges::minmax(drawable, {}, &Chart::Point::y);
    if (first.x > second.x) std::swap(first, second);
    kept.insert(kept.end(), {first, second});
  }
  kept.push_back(points.back());
  return kept;
}

bool stands_alone(ChartPoints points, size_t i) {
  return (i == 0 || !can_draw(points[i - 1])) &&
         (i + 1 == points.size() || !can_draw(points[i + 1]));
}

}  // namespace

void Chart::add_curve(std::string_view name, Ink ink, std::span<const Point> points) {
  if (std::ranges::none_of(points, can_draw)) return;
  const std::vector<Point> kept = thinned(points);
  add_line(name, ink, kept);

  Html dots;
  for (size_t i = 0; i < kept.size(); ++i) {
    if (kept.size() <= kMostDottedPoints || stands_alone(kept, i)) dots += dot(kept[i]);
  }
  dots_.add("<g class='{}'>{}</g>\n", style_of(ink), dots);
}

void Chart::add_reference(std::string_view name, Point from, Point to) {
  add_line(name, Ink::reference, std::array{from, to});
}

void Chart::add_cloud(std::span<const Point> points) {
  const size_t count = std::min(points.size(), kMostCloudPoints);
  Html dots;
  for (size_t i = 0; i < count; ++i) dots += dot(points[i * points.size() / count]);
  dots_.add("<g class='primary cloud'>{}</g>\n", dots);
}

// Text and dots are placed in percent. A path cannot be, so the lines get a drawing of their own
// that is stretched to fit.
Html Chart::figure(std::string_view title, std::string_view x_title) const {
  size_t widest_label = 0;
  for (const Axis::Tick& tick : y_.ticks())
    widest_label = std::max(widest_label, tick.label.size());
  return Html(
      "<figure class='chart'><figcaption><b>{0}</b>{1}</figcaption>\n"
      "<div style='padding-left:{2}ch'><svg role='img' aria-label='{0}'>{3}\n"
      "<svg viewBox='0 0 100 100' preserveAspectRatio='none'>{4}</svg>{5}"
      "<text class='x' x='50%' y='100%' dy='3.2em'>{6}</text></svg></div></figure>\n",
      title, legend_, widest_label + 2, grid(), lines_, dots_, x_title);
}

Chart::Point Chart::position_of(Point point) const {
  return {100 * x_.place(point.x), 100 * (1 - y_.place(point.y))};
}

Html Chart::dot(Point point) const {
  if (!can_draw(point)) return {};
  const auto [x, y] = position_of(point);
  return Html("<circle cx='{:.2f}%' cy='{:.2f}%' r='3'/>", x, y);
}

Html Chart::grid() const {
  Html grid;
  for (const auto& [value, label] : x_.ticks()) {
    grid.add(
        "<line x1='{0:.2f}%' x2='{0:.2f}%' y2='100%'/>"
        "<text class='x' x='{0:.2f}%' y='100%' dy='1.6em'>{1}</text>",
        100 * x_.place(value), label);
  }
  for (const auto& [value, label] : y_.ticks()) {
    grid.add(
        "<line y1='{0:.2f}%' y2='{0:.2f}%' x2='100%'/>"
        "<text class='y' x='-8' y='{0:.2f}%' dy='.35em'>{1}</text>",
        100 * (1 - y_.place(value)), label);
  }
  return grid;
}

void Chart::add_line(std::string_view name, Ink ink, std::span<const Point> points) {
  Html path;
  bool is_pen_down = false;
  for (const Point point : points) {
    if (can_draw(point)) {
      const auto [x, y] = position_of(point);
      path.add("{}{:.2f} {:.2f}", is_pen_down ? "L" : "M", x, y);
    }
    is_pen_down = can_draw(point);
  }
  lines_.add("<path class='{}' d='{}'/>\n", style_of(ink), path);
  legend_.add("<span><i class='{}'></i>{}</span>", style_of(ink), name);
}

}  // namespace convoy::detail
