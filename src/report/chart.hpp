// Lines and dots between two axes, as inline SVG.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/axis.hpp"
#include "report/html.hpp"

namespace convoy::detail {

/// Fills the width that it is given, while its text and strokes keep their size.
class Chart {
 public:
  struct Point {
    double x;
    double y;
  };
  /// The style sheet gives each its colour.
  enum class Ink : uint8_t { primary, secondary, reference };

  Chart(Axis x, Axis y) : x_(std::move(x)), y_(std::move(y)) {}

  /// Through points in order of x. A y that is not drawable leaves a gap. A long curve is thinned
  /// out, and keeps its peaks.
  void add_curve(std::string_view name, Ink ink, std::span<const Point> points);
  /// A dashed line to judge the rest by.
  void add_reference(std::string_view name, Point from, Point to);
  /// Of very many points, an even sample.
  void add_cloud(std::span<const Point> points);

  [[nodiscard]] Html figure(std::string_view title, std::string_view x_title) const;

 private:
  /// In percent, from the top left corner.
  [[nodiscard]] Point position_of(Point point) const;
  [[nodiscard]] Html dot(Point point) const;
  [[nodiscard]] Html grid() const;
  void add_line(std::string_view name, Ink ink, std::span<const Point> points);

  Axis x_;
  Axis y_;
  Html legend_;
  Html lines_;
  Html dots_;
};

}  // namespace convoy::detail
