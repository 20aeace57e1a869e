// AssignPoints in three loops: over points, over true boxes, and over points again. No thread
// writes what another does, and no table has an entry for every pair.
#pragma once

#include <cmath>
#include <limits>

#include "kernels/call.hpp"
#include "ops/detection.hpp"
#include "ops/unary_formulas.hpp"

namespace convoy::detail {

/// Binary cross-entropy, weighed by the square of the miss (Li et al., 2020).
template <class Real>
CONVOY_HOST_DEVICE Real quality_focal(Real logit, Real target) {
  const Real miss = target - Sigmoid{}.value(logit);
  return (Softplus{}.value(logit) - target * logit) * miss * miss;
}

/// The least of the values that it is offered, ascending. Of equal ones, the first comes first.
template <class Real>
struct Cheapest {
  static constexpr int size = AssignPoints::most_claims;
  std::array<Real, size> values{};
  std::array<int32_t, size> points{};

  CONVOY_HOST_DEVICE Cheapest() {
    CONVOY_UNROLL
    for (int k = 0; k < size; ++k) {
      values[k] = std::numeric_limits<Real>::infinity();
      points[k] = -1;
    }
  }

  CONVOY_HOST_DEVICE void offer(Real value, int32_t point) {
    CONVOY_UNROLL
    for (int k = size - 1; k >= 0; --k) {
      if (!(value < values[k])) continue;
      const bool shifts = k > 0 && value < values[std::max(k - 1, 0)];
      values[k] = shifts ? values[std::max(k - 1, 0)] : value;
      points[k] = shifts ? points[std::max(k - 1, 0)] : point;
    }
  }
};

template <class T>
struct Assignment {
  using Real = Compute<T>;

  PointGrid grid;
  int64_t points, classes, boxes;
  const T *found, *logits, *truths;
  T* targets;
  /// Each point's loss as background; each box's claims, which end with -1; and their costs.
  Real* as_background;
  int32_t* claims;
  Real* costs;

  /// `place` counts the points of all samples, and `slot` their boxes.
  CONVOY_HOST_DEVICE void weigh_background(int64_t place) const {
    Real total = 0;
    for (int64_t k = 0; k < classes; ++k)
      total += quality_focal<Real>(logits[place * classes + k], 0);
    as_background[place] = total;
  }

  CONVOY_HOST_DEVICE void claim(int64_t slot) const {
    const T* row = truths + slot * TrueBoxRow::width;
    const auto label = static_cast<int64_t>(Real{row[TrueBoxRow::label]});
    if (label < 0 || row[TrueBoxRow::is_crowd] > 0) {
      claims[slot * AssignPoints::most_claims] = -1;
      return;
    }
    const auto box = BoxOf<Real>::at(row);
    Cheapest<Real> cheapest, overlaps;
    for_each_near(box, [&](int64_t point, Real distance) {
      const int64_t place = slot / boxes * points + point;
      const Real overlap = iou(box, BoxOf<Real>::at(found + 4 * place));
      const Real logit = logits[place * classes + label];
      const Real as_object =
          as_background[place] - quality_focal<Real>(logit, 0) + quality_focal(logit, overlap);
      cheapest.offer(
          as_object - 3 * std::log(overlap + Real(1e-7)) + std::pow(Real(10), distance - 3),
          static_cast<int32_t>(point));
      overlaps.offer(-overlap, 0);
    });
    Real wanted = 0;
    CONVOY_UNROLL
    for (int k = 0; k < overlaps.size; ++k) wanted -= std::min<Real>(overlaps.values[k], 0);
    CONVOY_UNROLL
    for (int k = 0; k < cheapest.size; ++k) {
      claims[slot * cheapest.size + k] = k == 0 || k + 1 <= wanted ? cheapest.points[k] : -1;
      costs[slot * cheapest.size + k] = cheapest.values[k];
    }
  }

  CONVOY_HOST_DEVICE void settle(int64_t place) const {
    const int64_t point = place % points, first_slot = place / points * boxes;
    const auto [x, y, stride] = grid.at(point);
    const T *best = nullptr, *crowd = nullptr;
    Real least = std::numeric_limits<Real>::infinity();
    for (int64_t slot = first_slot; slot < first_slot + boxes; ++slot) {
      const T* row = truths + slot * TrueBoxRow::width;
      if (row[TrueBoxRow::label] < 0) continue;
      const auto box = BoxOf<Real>::at(row);
      if (row[TrueBoxRow::is_crowd] > 0 && box.holds(x, y)) crowd = row;
      const Real far = (AssignPoints::reach + 1) * stride;
      if (std::fabs(box.centre_x() - x) > far || std::fabs(box.centre_y() - y) > far) continue;
      const int64_t end = (slot + 1) * AssignPoints::most_claims;
      for (int64_t k = end - AssignPoints::most_claims; k < end && claims[k] >= 0; ++k) {
        if (claims[k] != point || !(costs[k] < least)) continue;
        least = costs[k];
        best = row;
      }
    }
    T* target = targets + place * AssignPoints::channels;
    for (int k = 0; k < 4; ++k) target[k] = best ? best[k] : T(0);
    target[AssignPoints::quality] =
        T(best ? iou(BoxOf<Real>::at(best), BoxOf<Real>::at(found + 4 * place)) : (crowd ? -1 : 0));
    const T* owner = best ? best : crowd;
    target[AssignPoints::label] = owner ? owner[TrueBoxRow::label] : T(-1);
  }

 private:
  /// The points within reach that lie in the box, or less than a stride from its centre, with that
  /// distance in strides.
  template <class Visit>
  CONVOY_HOST_DEVICE void for_each_near(const BoxOf<Real>& box, const Visit& visit) const {
    for (int level = 0; level < PointGrid::levels; ++level) {
      const auto stride = static_cast<Real>(PointGrid::stride(level));
      const Real x = box.centre_x() / stride, y = box.centre_y() / stride;
      const auto row = static_cast<int64_t>(y), column = static_cast<int64_t>(x);
      const int64_t first = grid.first(level), columns = grid.columns(level);
      for (int64_t i = std::max<int64_t>(row - AssignPoints::reach, 0);
           i < std::min(row + AssignPoints::reach + 1, grid.rows(level)); ++i) {
        for (int64_t j = std::max<int64_t>(column - AssignPoints::reach, 0);
             j < std::min(column + AssignPoints::reach + 1, columns); ++j) {
          const Real across = j + Real(0.5), down = i + Real(0.5);
          const Real distance = std::sqrt((across - x) * (across - x) + (down - y) * (down - y));
          if (distance < 1 || box.holds(across * stride, down * stride))
            visit(first + i * columns + j, distance);
        }
      }
    }
  }
};

template <class Loops, class T>
void run_plain(const AssignPoints& op, const Call& call) {
  const Extents logits = Call::extents_of(call.input_types[1]);
  const Assignment<T> work{{op.frame[0], op.frame[1]},
                           logits.h,
                           logits.c,
                           call.input_types[2].dim(1),
                           call.input<T>(0),
                           call.input<T>(1),
                           call.input<T>(2),
                           call.output<T>(),
                           call.output<Compute<T>>(1),
                           call.output<int32_t>(2),
                           call.output<Compute<T>>(3)};
  const Extents points{logits.n, 1, logits.h, 1};
  Loops::for_each(
      call, points, [=] CONVOY_DEVICE(Site at) { work.weigh_background(at.index); }, 32 * logits.c);
  Loops::for_each(
      call, Extents{logits.n, 1, work.boxes, 1},
      [=] CONVOY_DEVICE(Site at) { work.claim(at.index); }, 4096);
  Loops::for_each(
      call, points, [=] CONVOY_DEVICE(Site at) { work.settle(at.index); }, 4 * work.boxes + 32);
}

}  // namespace convoy::detail
