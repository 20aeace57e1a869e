// Resizing and adaptive averaging. Both are separable, so each is two passes along one axis.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "graph/op.hpp"
#include "ops/cubic.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

enum class Filter : uint8_t { nearest, bilinear, bicubic, area };
inline std::vector<std::string_view> names_of(Filter) {
  return {"nearest", "bilinear", "bicubic", "area"};
}

/// Where a target lies among the sources. The names are ONNX's.
enum class Alignment : uint8_t {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel_for_nn,
  tf_crop_and_resize,
};
inline std::vector<std::string_view> names_of(Alignment) {
  return {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
          "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"};
}

/// Which source is the nearest.
enum class Rounding : uint8_t { floor, ceil, round_prefer_floor, round_prefer_ceil };
inline std::vector<std::string_view> names_of(Rounding) {
  return {"floor", "ceil", "round_prefer_floor", "round_prefer_ceil"};
}

struct Resampling {
  /// 0 for the rows, 1 for the columns.
  int64_t axis = 0;
  Filter filter = Filter::nearest;
  bool antialias = false;
  /// The result's size or, if that is 0, the factor that gives it.
  int64_t size = 0;
  double factor = 0;

  // Each of the rest is absent unless it departs from PyTorch's interpolate.
  std::optional<Alignment> alignment = {};
  std::optional<Rounding> rounding = {};
  /// The parameter of Keys's cubic.
  std::optional<double> cubic = {};
  /// Whether taps beyond the edge are dropped, instead of repeating it.
  std::optional<bool> exclude_outside = {};
  /// For tf_crop_and_resize: where the first and the last target lie, from 0 at the first source
  /// to 1 at the last. A target beyond those is 0.
  std::optional<double> crop_begin = {};
  std::optional<double> crop_end = {};

  void attributes(auto& visit) {
    visit("axis", axis);
    visit("filter", filter);
    visit("antialias", antialias);
    visit("size", size);
    visit("factor", factor);
    visit("alignment", alignment);
    visit("rounding", rounding);
    visit("cubic", cubic);
    visit("exclude_outside", exclude_outside);
    visit("crop_begin", crop_begin);
    visit("crop_end", crop_end);
  }

  [[nodiscard]] Alignment usual_alignment() const {
    return filter == Filter::nearest ? Alignment::asymmetric : Alignment::half_pixel;
  }
  /// PyTorch's, which is Pillow's with antialiasing.
  [[nodiscard]] double usual_cubic() const { return antialias ? -0.5 : -0.75; }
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

/// A Resample, or its gradient, along each axis, as one pass. Fusion makes this operator.
struct ResampleBoth {
  static constexpr std::string_view name = "resample_both";
  /// Neither length changes by more than this factor, and no axis is longer than that.
  static constexpr int64_t most_scale = 16, longest = 1 << 16;
  /// In the order in which they were applied.
  Op first, second;

  void attributes(auto& visit) {
    std::string described = to_string(first) + ", " + to_string(second);
    visit("steps", described);
  }
  [[nodiscard]] Types infer(TypeSpan operands) const { return second.infer(first.infer(operands)); }
};

/// Of a Resample or a ResampleGrad; otherwise null.
inline const Resampling* resampling_of(const Op& op) {
  const Resampling* gradient = op.as<ResampleGrad>();
  return gradient ? gradient : op.as<Resample>();
}

using ResampleOps = OpList<Resample, ResampleGrad>;

/// The weights of one pass, from `sources` pixels to `targets`.
class CONVOY_EXPORT ResampleWeights {
 public:
  ResampleWeights(const Resampling& op, int64_t sources, int64_t targets);

  /// Calls `visit(source, weight)` for each tap of a target. A source at the edge may recur.
  template <class Visit>
  CONVOY_HOST_DEVICE void for_each_tap(int64_t target, const Visit& visit) const {
    const double centre = origin_ + target * step_;
    if (crops_ && (centre < -slack || centre > sources_ - 1 + slack)) return;
    if (filter_ == Filter::nearest) {
      visit(inside(static_cast<int64_t>(std::floor(centre + rounding_))), 1.0);
    } else if (filter_ == Filter::area) {
      const Range cell = adaptive_range(target, targets_, sources_);
      for (int64_t k = cell.begin; k < cell.end; ++k) visit(k, 1.0 / (cell.end - cell.begin));
    } else {
      interpolate(centre, visit);
    }
  }

  /// Some targets, among which are all that have a tap on `source`.
  [[nodiscard]] CONVOY_HOST_DEVICE Range targets_near(int64_t source) const {
    if (filter_ == Filter::area) return adaptive_range(source, sources_, targets_);
    if (crops_ || step_ == 0) return {0, targets_};
    const auto begin = static_cast<int64_t>((source - radius_ - origin_) / step_) - 1;
    const auto end = static_cast<int64_t>((source + radius_ - origin_) / step_) + 2;
    return {source == 0 ? 0 : std::max<int64_t>(begin, 0),
            source == sources_ - 1 ? targets_ : std::min(end, targets_)};
  }

 private:
  /// A centre this close to a tie is on it. That is more than its rounding error, and less than any
  /// ratio of sizes up to 2^24 can miss a tie by.
  static constexpr double slack = 1e-8;

  [[nodiscard]] CONVOY_HOST_DEVICE int64_t inside(int64_t source) const {
    return std::min(std::max<int64_t>(source, 0), sources_ - 1);
  }

  /// The weights of a widened filter, or one that has lost taps, are scaled to sum to 1.
  template <class Visit>
  CONVOY_HOST_DEVICE void interpolate(double centre, const Visit& visit) const {
    auto first = static_cast<int64_t>(std::floor(centre - radius_)) + 1;
    auto last = static_cast<int64_t>(std::ceil(centre + radius_)) - 1;
    if (excludes_outside_) {
      first = std::max<int64_t>(first, 0);
      last = std::min(last, sources_ - 1);
    }
    double total = 1;
    if (excludes_outside_ || widening_ > 1) {
      total = 0;
      for (int64_t k = first; k <= last; ++k) total += weight_at(k - centre);
    }
    for (int64_t k = first; k <= last; ++k) visit(inside(k), weight_at(k - centre) / total);
  }

  /// A triangle, or Keys's cubic.
  [[nodiscard]] CONVOY_HOST_DEVICE double weight_at(double offset) const {
    const double d = std::fabs(offset) / widening_;
    if (filter_ == Filter::bilinear) return 1 - d;
    return keys_cubic(d, cubic_);
  }

  Filter filter_;
  bool crops_, excludes_outside_;
  int64_t sources_, targets_;
  /// Target t lies at source origin_ + t * step_.
  double origin_ = 0, step_;
  /// Added to a centre, this makes its floor the nearest source.
  double rounding_ = 0;
  double cubic_, widening_, radius_;
};

}  // namespace convoy::detail
