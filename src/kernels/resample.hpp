#pragma once

#include "kernels/call.hpp"
#include "ops/resample.hpp"

namespace convoy::detail {

template <class Loops, class T>
void run_plain(const Resample& op, const Call& call) {
  const auto x = call.input_planes<T>(0);
  const auto y = call.output_planes<T>();
  const bool rows = op.axis == 0;
  const ResampleWeights weights(op, rows ? x.h : x.w, rows ? y.h : y.w);
  Loops::for_each(
      call, y,
      [=] CONVOY_DEVICE(Site at) {
        double sum = 0;
        weights.for_each_tap(rows ? at.i : at.j, [&](int64_t k, double weight) {
          sum += weight * x(at.n, at.c, rows ? k : at.i, rows ? at.j : k);
        });
        y.store(at, sum);
      },
      16);
}

template <class Loops, class T>
void run_plain(const ResampleGrad& op, const Call& call) {
  const auto dy = call.input_planes<T>(0);
  const auto dx = call.output_planes<T>();
  const bool rows = op.axis == 0;
  const ResampleWeights weights(op, rows ? dx.h : dx.w, rows ? dy.h : dy.w);
  Loops::for_each(
      call, dx,
      [=] CONVOY_DEVICE(Site at) {
        const int64_t source = rows ? at.i : at.j;
        const Range targets = weights.targets_near(source);
        double sum = 0;
        for (int64_t target = targets.begin; target < targets.end; ++target) {
          weights.for_each_tap(target, [&](int64_t k, double weight) {
            if (k == source)
              sum += weight * dy(at.n, at.c, rows ? target : at.i, rows ? at.j : target);
          });
        }
        dx.store(at, sum);
      },
      64);
}

}  // namespace convoy::detail
