// Where a value lies along one side of a chart, and the round numbers that mark the way.
#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace convoy::detail {

/// False for NaN, and for values so large that arithmetic on an axis would overflow.
bool is_drawable(double value);

/// The least and the greatest of some drawable values.
struct Extent {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  /// Passes over a value that is not drawable.
  void include(double value);
  [[nodiscard]] bool empty() const { return low > high; }
  [[nodiscard]] double length() const { return high - low; }
};

/// Each kind takes an extent that is not empty.
class Axis {
 public:
  struct Tick {
    double value;
    std::string label;
  };

  /// Begins and ends on a tick. `suffix` follows each label.
  static Axis linear(Extent values, std::string_view suffix = "");
  /// For positive values that span a factor of ten or more.
  static Axis logarithmic(Extent values);
  /// For whole numbers. It ends where they do.
  static Axis counting(Extent values);

  /// From 0 at the low end to 1 at the high end.
  [[nodiscard]] double place(double value) const;
  [[nodiscard]] const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  explicit Axis(Extent ends) : ends_(ends) {}

  Extent ends_;
  bool is_logarithmic_ = false;
  std::vector<Tick> ticks_;
};

}  // namespace convoy::detail
