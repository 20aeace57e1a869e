#pragma once

#include "kernels/call.hpp"
#include "ops/batch_norm_formulas.hpp"
#include "ops/group_norm.hpp"

namespace convoy::detail {

template <class Loops, class T>
void run_plain(const CentredColumnSums& op, const Call& call) {
  using A = Compute<T>;
  const auto x = call.input_planes<T>(0);
  const auto other = call.input_planes<T>(1);
  const auto centres = call.input_planes<A>(2);
  Loops::fill(
      call, call.output_planes<A>(),
      [=] CONVOY_DEVICE(auto at) {
        const auto centre = centres(at, 0, 0);
        auto sum = x.zeros(at);
        for (int64_t i = 0; i < x.h; ++i) {
          auto centred = x(at, i, at.j);
          centred.add(centre, -1);
          const auto factor = op.squares ? centred : other(at, i, at.j);
          for (size_t k = 0; k < sum.values.size(); ++k)
            sum.values[k] += centred.values[k] * factor.values[k];
        }
        return sum;
      },
      x.h);
}

template <class Loops, class T>
void run_plain(const GroupNormApply&, const Call& call) {
  using A = Compute<T>;
  const auto x = call.input_planes<T>(0);
  const auto means = call.input_planes<A>(1);
  const auto inverse_deviations = call.input_planes<A>(2);
  const Planes<const A> weights{{1, x.c, 1, 1}, call.input<A>(3)};
  const Planes<const A> biases{{1, x.c, 1, 1}, call.input<A>(4)};
  Loops::fill(call, call.output_planes<T>(), [=] CONVOY_DEVICE(auto at) {
    const decltype(at) channels{{0, at.c, 0, 0, at.c}};
    const auto mean = means(at, 0, 0).values;
    const auto r = inverse_deviations(at, 0, 0).values;
    const auto weight = weights(channels, 0, 0).values;
    const auto bias = biases(channels, 0, 0).values;
    auto y = x(at, at.i, at.j);
    for (size_t k = 0; k < mean.size(); ++k)
      y.values[k] = ChannelMap<A>{mean[k], r[k] * weight[k], bias[k]}(y.values[k]);
    return y;
  });
}

template <class Loops, class T>
void run_plain(const GroupNormInputGrad&, const Call& call) {
  using A = Compute<T>;
  const auto x = call.input_planes<T>(0);
  const auto dy = call.input_planes<T>(1);
  const auto means = call.input_planes<A>(2);
  const auto gains = call.input_planes<A>(3);
  const auto tilts = call.input_planes<A>(4);
  const auto offsets = call.input_planes<A>(5);
  Loops::fill(call, call.output_planes<T>(), [=] CONVOY_DEVICE(auto at) {
    auto centred = x(at, at.i, at.j);
    centred.add(means(at, 0, 0), -1);
    const auto gain = gains(at, 0, 0).values;
    const auto tilt = tilts(at, 0, 0).values;
    const auto offset = offsets(at, 0, 0).values;
    auto dx = dy(at, at.i, at.j);
    for (size_t k = 0; k < gain.size(); ++k)
      dx.values[k] = dx.values[k] * gain[k] - centred.values[k] * tilt[k] - offset[k];
    return dx;
  });
}

}  // namespace convoy::detail
