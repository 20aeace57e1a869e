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
  Loops::fill(
      call, y,
      [=] CONVOY_DEVICE(auto at) {
        auto sum = x.zeros(at);
        weights.for_each_tap(rows ? at.i : at.j, [&](int64_t k, double weight) {
          sum.add(x(at, rows ? k : at.i, rows ? at.j : k), weight);
        });
        return sum;
      },
      16);
}

template <class Loops, class T>
void run_plain(const ResampleGrad& op, const Call& call) {
  const auto dy = call.input_planes<T>(0);
  const auto dx = call.output_planes<T>();
  const bool rows = op.axis == 0;
  const ResampleWeights weights(op, rows ? dx.h : dx.w, rows ? dy.h : dy.w);
  Loops::fill(
      call, dx,
      [=] CONVOY_DEVICE(auto at) {
        const int64_t source = rows ? at.i : at.j;
        const Range targets = weights.targets_near(source);
        auto sum = dy.zeros(at);
        for (int64_t target = targets.begin; target < targets.end; ++target) {
          weights.for_each_tap(target, [&](int64_t k, double weight) {
            if (k == source) sum.add(dy(at, rows ? target : at.i, rows ? at.j : target), weight);
          });
        }
        return sum;
      },
      64);
}

}  // namespace convoy::detail
