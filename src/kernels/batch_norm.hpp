#pragma once

#include <cmath>

#include "kernels/call.hpp"
#include "ops/batch_norm.hpp"

namespace convoy::detail {

template <class Loops, class T>
void run_plain(const ChannelMoments&, const Call& call) {
  const T* x = call.input<T>(0);
  auto* moments = call.output<Moments>();
  const int64_t pixels = pixels_of(call.input_types[0]);
  const int64_t parts = call.output_types[0].dim(0);
  const int64_t channels = call.output_types[0].dim(1);
  const int64_t pitch = call.input_types[0].pitch();
  Loops::template reduce<Moments>(
      call, parts * channels, ceil_div(pixels, parts),
      [=] CONVOY_DEVICE(int64_t output, int64_t k) {
        const int64_t part = output / channels;
        const int64_t pixel = part_begin(part, parts, pixels) + k;
        if (pixel >= part_begin(part + 1, parts, pixels)) return Moments{};
        return Moments{1, convert<double>(x[pixel * pitch + output % channels]), 0};
      },
      [=] CONVOY_DEVICE(int64_t output, Moments part) { moments[output] = part; });
}

template <class Loops>
void run_plain(const RankMoments& op, const Call& call) {
  const auto* parts = call.input<Moments>(0);
  auto* of_ranks = call.output<Moments>();
  const int64_t channels = call.input_types[0].dim(1);
  Moments* own = of_ranks + op.rank * channels;
  Loops::for_each(call, op.ranks * channels, [=] CONVOY_DEVICE(int64_t i) { of_ranks[i] = {}; });
  Loops::template reduce<Moments>(
      call, channels, call.input_types[0].dim(0),
      [=] CONVOY_DEVICE(int64_t c, int64_t part) { return parts[part * channels + c]; },
      [=] CONVOY_DEVICE(int64_t c, Moments merged) { own[c] = merged; });
}

template <class Loops, class T>
void merge_moments(const MergeMoments& op, const Call& call) {
  const auto* moments = call.input<Moments>(0);
  const T* mean = call.input<T>(1);
  const T* variance = call.input<T>(2);
  auto* statistics = call.output<Statistics<T>>(0);
  T* next_mean = call.output<T>(1);
  T* next_variance = call.output<T>(2);
  Fault* fault = call.fault;
  const int64_t channels = call.input_types[0].dim(1);
  Loops::template reduce<Moments>(
      call, channels, call.input_types[0].dim(0),
      [=] CONVOY_DEVICE(int64_t c, int64_t part) { return moments[part * channels + c]; },
      [=] CONVOY_DEVICE(int64_t c, Moments all) {
        if (all.count < 2) *fault = Fault::lone_value;
        statistics[c] = {T(all.mean), T(1 / std::sqrt(all.squares / all.count + op.epsilon)),
                         T(1 / all.count)};
        next_mean[c] = T(mean[c] + op.momentum * (all.mean - mean[c]));
        next_variance[c] =
            T(variance[c] + op.momentum * (all.squares / (all.count - 1) - variance[c]));
      });
}

/// The moments are always float64, so the running statistics give the type.
template <class Loops>
void run_plain(const MergeMoments& op, const Call& call) {
  if (call.input_types[1].dtype == DType::f64) return merge_moments<Loops, double>(op, call);
  merge_moments<Loops, float>(op, call);
}

template <class Loops, class T>
void run_plain(const FixedStatistics& op, const Call& call) {
  using A = Compute<T>;
  const A* mean = call.input<A>(0);
  const A* variance = call.input<A>(1);
  auto* statistics = call.output<Statistics<A>>();
  Loops::for_each(call, call.input_types[0].size(), [=] CONVOY_DEVICE(int64_t c) {
    statistics[c] = {mean[c], A(1 / std::sqrt(variance[c] + op.epsilon)), 0};
  });
}

template <class Loops, class T>
void run_plain(const BatchNormApply&, const Call& call) {
  using A = Compute<T>;
  const T* x = call.input<T>(0);
  const auto* statistics = call.input<Statistics<A>>(1);
  const A* weight = call.input<A>(2);
  const A* bias = call.input<A>(3);
  const auto y = call.output_planes<T>();
  Loops::for_each(call, y, [=] CONVOY_DEVICE(Site at) {
    y.store(at, ChannelMap<A>::of(statistics[at.c], weight[at.c], bias[at.c])(x[at.index]));
  });
}

struct TwoSums {
  double first = 0, second = 0;

  CONVOY_HOST_DEVICE friend TwoSums operator+(TwoSums a, TwoSums b) {
    return {a.first + b.first, a.second + b.second};
  }
};

template <class Loops, class T>
void run_plain(const BatchNormSums&, const Call& call) {
  using A = Compute<T>;
  const T* x = call.input<T>(0);
  const T* dy = call.input<T>(1);
  const auto* statistics = call.input<Statistics<A>>(2);
  A* bias_grad = call.output<A>(0);
  A* weight_grad = call.output<A>(1);
  const int64_t channels = call.input_types[0].dim(1);
  Loops::template reduce<TwoSums>(
      call, channels, pixels_of(call.input_types[0]),
      [=] CONVOY_DEVICE(int64_t c, int64_t pixel) {
        const auto g = convert<double>(dy[pixel * channels + c]);
        return TwoSums{g, g * (x[pixel * channels + c] - statistics[c].mean)};
      },
      [=] CONVOY_DEVICE(int64_t c, TwoSums sums) {
        bias_grad[c] = A(sums.first);
        weight_grad[c] = A(sums.second * statistics[c].inverse_deviation);
      });
}

/// The operands of a norm's backward pass.
template <class A>
struct NormOperands {
  const Statistics<A>* statistics;
  const A *weight, *bias_grad, *weight_grad;

  NormOperands(const Call& call, size_t first)
      : statistics(call.input<Statistics<A>>(first)),
        weight(call.input<A>(first + 1)),
        bias_grad(call.input<A>(first + 2)),
        weight_grad(call.input<A>(first + 3)) {}

  [[nodiscard]] CONVOY_HOST_DEVICE ChannelMap<A> map(int64_t c) const {
    return ChannelMap<A>::of(statistics[c], weight[c], 0);
  }
  [[nodiscard]] CONVOY_HOST_DEVICE ChannelCorrection<A> correction(int64_t c) const {
    return ChannelCorrection<A>::of(statistics[c], bias_grad[c], weight_grad[c]);
  }
};

template <class Loops, class T>
void run_plain(const BatchNormInputGrad&, const Call& call) {
  const T* x = call.input<T>(0);
  const T* dy = call.input<T>(1);
  const NormOperands<Compute<T>> norm(call, 2);
  const auto dx = call.output_planes<T>();
  Loops::for_each(call, dx, [=] CONVOY_DEVICE(Site at) {
    dx.store(at, norm.correction(at.c).input_grad(norm.map(at.c), x[at.index], dy[at.index]));
  });
}

}  // namespace convoy::detail
