// Resizing and adaptive averaging. Both are separable, so each is two passes along one axis.
#pragma once

#include <algorithm>
#include <cmath>

#include "graph/op.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

enum class Filter : uint8_t { nearest, bilinear, bicubic, area };
inline std::vector<std::string_view> names_of(Filter) {
  return {"nearest", "bilinear", "bicubic", "area"};
}

struct Resampling {
  /// 0 for the rows, 1 for the columns.
  int64_t axis = 0;
  Filter filter = Filter::nearest;
  bool antialias = false;
  /// The result's size or, if that is 0, the factor that gives it.
  int64_t size = 0;
  double factor = 0;

  void attributes(auto& visit) {
    visit("axis", axis);
    visit("filter", filter);
    visit("antialias", antialias);
    visit("size", size);
    visit("factor", factor);
  }
};

struct Resample : Resampling {
  static constexpr std::string_view name = "resize";
  [[nodiscard]] TensorType infer(const TensorType& x) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& dy) const;
};

struct ResampleGrad : Resampling {
  static constexpr std::string_view name = "resize_grad";
  Shape shape;

  void attributes(auto& visit) {
    Resampling::attributes(visit);
    visit("shape", shape);
  }
  [[nodiscard]] TensorType infer(const TensorType& dy) const { return {dy.dtype, shape}; }
};

using ResampleOps = OpList<Resample, ResampleGrad>;

/// The weights of one pass, from `sources` pixels to `targets`.
class ResampleWeights {
 public:
  ResampleWeights(const Resampling& op, int64_t sources, int64_t targets)
      : op_(op),
        sources_(sources),
        targets_(targets),
        step_(op.size > 0 ? static_cast<double>(sources) / static_cast<double>(targets)
                          : 1 / op.factor),
        widening_(op.antialias ? std::max(step_, 1.0) : 1),
        radius_((op.filter == Filter::bicubic ? 2 : 1) * widening_) {}

  /// Calls `visit(source, weight)` for each tap of a target. A source at the edge may recur.
  template <class Visit>
  CONVOY_HOST_DEVICE void for_each_tap(int64_t target, const Visit& visit) const {
    if (op_.filter == Filter::nearest) {
      const int64_t source =
          op_.size > 0 ? target * sources_ / targets_ : static_cast<int64_t>(target * step_);
      visit(std::min(source, sources_ - 1), 1.0);
    } else if (op_.filter == Filter::area) {
      const Range cell = adaptive_range(target, targets_, sources_);
      for (int64_t k = cell.begin; k < cell.end; ++k) visit(k, 1.0 / (cell.end - cell.begin));
    } else {
      interpolate(target, visit);
    }
  }

  /// Some targets, among which are all that have a tap on `source`.
  [[nodiscard]] CONVOY_HOST_DEVICE Range targets_near(int64_t source) const {
    if (op_.filter == Filter::area) return adaptive_range(source, sources_, targets_);
    const auto begin = static_cast<int64_t>((source - radius_) / step_) - 1;
    const auto end = static_cast<int64_t>((source + 1 + radius_) / step_) + 1;
    return {std::max<int64_t>(begin, 0), std::min(end, targets_)};
  }

 private:
  /// Without antialiasing, taps beyond the edge repeat it. With it they are dropped, and the rest
  /// are scaled to sum to 1.
  template <class Visit>
  CONVOY_HOST_DEVICE void interpolate(int64_t target, const Visit& visit) const {
    const double centre = (target + 0.5) * step_ - 0.5;
    auto first = static_cast<int64_t>(std::floor(centre - radius_)) + 1;
    auto last = static_cast<int64_t>(std::ceil(centre + radius_)) - 1;
    double total = 1;
    if (op_.antialias) {
      first = std::max<int64_t>(first, 0);
      last = std::min(last, sources_ - 1);
      total = 0;
      for (int64_t k = first; k <= last; ++k) total += weight_at(k - centre);
    }
    for (int64_t k = first; k <= last; ++k) {
      visit(std::min(std::max<int64_t>(k, 0), sources_ - 1), weight_at(k - centre) / total);
    }
  }

  /// A triangle, or Keys's cubic. Its parameter is PyTorch's: Pillow's -0.5 with antialiasing.
  [[nodiscard]] CONVOY_HOST_DEVICE double weight_at(double offset) const {
    const double d = std::fabs(offset) / widening_;
    if (op_.filter == Filter::bilinear) return 1 - d;
    const double a = op_.antialias ? -0.5 : -0.75;
    return d < 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
  }

  Resampling op_;
  int64_t sources_, targets_;
  double step_, widening_, radius_;
};

}  // namespace convoy::detail
