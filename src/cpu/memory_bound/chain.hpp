// What the fused channel chains share. A thread owns whole strips of pixels, and goes through them
// in the order of memory.
#pragma once

#include "cpu/kernels.hpp"
#include "cpu/memory_bound/lanes.hpp"
#include "cpu/threads.hpp"
#include "kernels/chain.hpp"
#include "kernels/pooling.hpp"

namespace convoy::detail::cpu {

/// With pooling, a strip is a row of a picture. Without, it is any run of pixels.
struct Strips {
  Extents x;
  Extents y;
  Pooling pooling;
  bool pools;
  int64_t run = std::clamp<int64_t>((16 << 10) / x.c, 1, 32);

  Strips(const Chain& chain, const TensorType& result)
      : x(chain_extents(chain)),
        y(chain.pools() ? Call::extents_of(result) : x),
        pooling(chain.pooling),
        pools(chain.pools()) {}

  [[nodiscard]] int64_t count(const Extents& of) const {
    return pools ? of.n * of.h : ceil_div(of.n * of.h * of.w, run);
  }
  [[nodiscard]] Range pixels_of_run(int64_t strip) const {
    return {strip * run, std::min((strip + 1) * run, x.n * x.h * x.w)};
  }
};

/// Every channel's coefficients, one array of each, in the kernel's workspace.
struct Coefficients {
  static constexpr int64_t arrays = 5;
  float *mean, *scale, *shift, *offset, *tilt;

  Coefficients(const ChainParameters& parameters, int64_t channels, void* workspace)
      : mean(static_cast<float*>(workspace)),
        scale(mean + channels),
        shift(scale + channels),
        offset(shift + channels),
        tilt(offset + channels) {
    for (int64_t c = 0; c < channels; ++c) {
      const ChannelMap<float> map = parameters.map(c);
      const ChannelCorrection<float> correction = parameters.correction(c);
      mean[c] = map.mean;
      scale[c] = map.scale;
      shift[c] = map.shift;
      offset[c] = correction.offset;
      tilt[c] = correction.tilt;
    }
  }

  static int64_t bytes(int64_t channels) { return ceil_div(arrays * channels, 16) * 64; }
  template <class L>
  [[nodiscard]] ChannelMap<typename L::Floats> map(int64_t c) const {
    return {L::load(mean + c), L::load(scale + c), L::load(shift + c)};
  }
  template <class L>
  [[nodiscard]] ChannelCorrection<typename L::Floats> correction(int64_t c) const {
    return {L::load(offset + c), L::load(tilt + c)};
  }
};

/// Then no element is visited twice, and a result may overwrite an operand.
inline bool has_whole_blocks(const Chain& chain) {
  return chain_extents(chain).c % widest_lanes == 0;
}

}  // namespace convoy::detail::cpu
