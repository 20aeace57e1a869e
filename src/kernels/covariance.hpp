#pragma once

#include "kernels/batch_norm.hpp"
#include "ops/covariance.hpp"

namespace convoy::detail {

template <class Loops, class T>
void run_plain(const ProjectedMoments& op, const Call& call) {
  const T* w = call.input<T>(0);
  const auto* h = call.input<Compute<T>>(1);
  const auto* sums = call.input<Compute<T>>(2);
  auto* moments = call.output<Moments>();
  const int64_t depth = call.input_types[0].dim(1);
  Loops::template reduce<TwoSums>(
      call, call.input_types[0].dim(0), depth,
      [=] CONVOY_DEVICE(int64_t c, int64_t k) {
        const auto weight = convert<double>(w[c * depth + k]);
        return TwoSums{weight * sums[k], weight * h[c * depth + k]};
      },
      [=] CONVOY_DEVICE(int64_t c, TwoSums all) {
        moments[c] = Moments::around(0, op.pixels, all.first, all.second);
      });
}

template <class Loops, class T>
void run_plain(const ProjectedScaleGrad&, const Call& call) {
  using A = Compute<T>;
  const T* w = call.input<T>(0);
  const A* gx = call.input<A>(1);
  const A* sums_of_g = call.input<A>(2);
  const auto* statistics = call.input<Statistics<A>>(3);
  A* result = call.output<A>();
  const int64_t depth = call.input_types[0].dim(1);
  Loops::template reduce<double>(
      call, call.input_types[0].dim(0), depth,
      [=] CONVOY_DEVICE(int64_t c, int64_t k) {
        return convert<double>(w[c * depth + k]) * gx[c * depth + k];
      },
      [=] CONVOY_DEVICE(int64_t c, double gz) {
        const Statistics<A> own = statistics[c];
        result[c] = A((gz - double{own.mean} * sums_of_g[c]) * own.inverse_deviation);
      });
}

template <class Loops, class T>
void run_plain(const ProjectedWeightGrad&, const Call& call) {
  using A = Compute<T>;
  const A* gx = call.input<A>(1);
  const A* h = call.input<A>(2);
  const A* sums = call.input<A>(3);
  const NormOperands<A> norm(call, 4);
  const auto dw = call.output_planes<T>();
  Loops::for_each(call, dw, [=] CONVOY_DEVICE(Site at) {
    const ChannelMap<A> map = norm.map(at.n);
    const auto [offset, tilt] = norm.correction(at.n);
    const A centred = h[at.index] - map.mean * sums[at.c];
    dw.store(at, map.scale * (gx[at.index] - offset * sums[at.c] - tilt * centred));
  });
}

template <class Loops, class T>
void run_plain(const ProjectedFilters&, const Call& call) {
  using A = Compute<T>;
  const T* w = call.input<T>(0);
  const NormOperands<A> norm(call, 1);
  const auto of_g = call.output_planes<T>(0), of_z = call.output_planes<T>(1);
  Loops::for_each(call, of_g, [=] CONVOY_DEVICE(Site at) {
    const A scaled = norm.map(at.n).scale * A(w[at.index]);
    of_g.store(at, scaled);
    of_z.store(at, -norm.correction(at.n).tilt * scaled);
  });
}

template <class Loops, class T>
void run_plain(const ProjectedOffset&, const Call& call) {
  using A = Compute<T>;
  const T* of_g = call.input<T>(0);
  const T* of_z = call.input<T>(1);
  const T* of_x = call.input<T>(2);
  const A* sums = call.input<A>(3);
  const auto* moments = call.input<Moments>(4);
  const NormOperands<A> norm(call, 5);
  A* result = call.output<A>();
  const int64_t channels = call.input_types[0].dim(0), depth = call.input_types[0].dim(1);
  Loops::template reduce<A>(
      call, depth, std::max(channels, depth),
      [=] CONVOY_DEVICE(int64_t k, int64_t i) {
        A term = i < depth ? -sums[i] / A(moments->count) * A(of_x[k * depth + i]) : 0;
        if (i >= channels) return term;
        // The two means differ where the statistics are also those of other ranks' pixels.
        const A gap = A(moments[i].mean) - norm.statistics[i].mean;
        return term + gap * A(of_z[i * depth + k]) -
               norm.correction(i).offset * A(of_g[i * depth + k]);
      },
      [=] CONVOY_DEVICE(int64_t k, A sum) { result[k] = sum; });
}

}  // namespace convoy::detail
