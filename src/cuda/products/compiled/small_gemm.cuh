// A forward Gather that is bound by latency. A block owns a square of the target, and its eight
// warps share out the depth. Each loads its operands straight into the tensor cores' registers,
// several steps at once. NVRTC alone compiles this.
//
// The order of the depth is free. A lane has eight neighbouring places of a step's 32.
#pragma once

#include "cuda/pointwise/program.cuh"
#include "cuda/products/compiled/gather.hpp"

namespace convoy::detail::cuda {

/// `Piece` channels of the source load together. A round is a whole square.
template <int Side, int Piece, int Width, bool Flat>
class SmallGemmPass : public PackOwner<Width> {
 public:
  using Work = Gather;
  static constexpr int threads = 256, resident = 2, depth = 1;

  SmallGemmPass(const Work& gather, void* const* operands)
      : gather_(gather),
        source_(static_cast<const BFloat16*>(operands[0])),
        filters_(static_cast<const BFloat16*>(operands[1])) {
    this->lanes_ = Side / Width;
    this->rows_ = Side;
    this->lane_ = threadIdx.x % (Side / Width);
    this->row_ = threadIdx.x / (Side / Width);
    this->part_ = blockIdx.y;
    this->parts_ = gridDim.y;
    this->channel_ = blockIdx.x * Side + this->lane_ * Width;
    this->channels_ = gather.targets;
    this->has_channels_ = this->channel_ < gather.targets && this->row_ < Side;
    this->scratch_ = squares();
  }

  void begin(const auto&) const { wait_for_operands(); }

  /// The epilogue's loads start before the product does.
  void for_rounds(const auto&, const auto& body) const {
    const int pixel = blockIdx.y * Side + this->row_;
    body([&](int) { return Pixel{pixel, this->has_channels_ && pixel < gather_.pixels}; },
         [&](int) { return multiply(); });
  }

 private:
  static constexpr int warps = threads / 32, step = 32, in_flight = Side == 16 ? 4 : 2;
  using Square = float[Side][Side + 8];
  using Sums = float[Side / 16][Side / 8][4];

  static Square* squares() {
    __shared__ __align__(16) Square of_warps[warps];
    return of_warps;
  }

  /// Eight elements, from the pieces at `window.offset + tap_at(k).offset`.
  static Pack<BFloat16, 8> load(const BFloat16* from, Gather::Window window, const auto& tap_at) {
    Pack<BFloat16, 8> chunk;
#pragma unroll
    for (int k = 0; k < 8; k += Piece) {
      const Gather::Tap tap = tap_at(k);
      const auto part = Pack<BFloat16, Piece>::load_or_zeros(from + (window.offset + tap.offset),
                                                             window.has(tap));
#pragma unroll
      for (int i = 0; i < Piece / 2; ++i) chunk.words[k / 2 + i] = part.words[i];
    }
    return chunk;
  }

  void sum_own_steps(Sums& sums) const {
    const int line = threadIdx.x % 32 / 4, all = gather_.depth();
    Gather::Window windows[Side / 8];
#pragma unroll
    for (int i = 0; i < Side / 8; ++i)
      windows[i] = gather_.window<Flat>(blockIdx.y * Side + 8 * i + line, gather_.sources.value);
#pragma unroll 1
    for (int first = threadIdx.x / 32 * step; first < all; first += in_flight * warps * step) {
      Pack<BFloat16, 8> a[in_flight][Side / 8], b[in_flight][Side / 8];
#pragma unroll
      for (int n = 0; n < in_flight * Side / 8; ++n) {
        const int turn = n / (Side / 8), i = n % (Side / 8);
        const uint32_t place = first + turn * warps * step + threadIdx.x % 4 * 8;
        const uint32_t filter = blockIdx.x * Side + 8 * i + line;
        a[turn][i] =
            load(source_, windows[i], [&](int k) { return gather_.tap_at<Flat>(place + k); });
        b[turn][i] = load(filters_, {filter * all, filter < gather_.targets ? 1U : 0U}, [&](int k) {
          return Gather::Tap{place + k, place + k < all ? 1U : ~0U};
        });
      }
#pragma unroll
      for (int n = 0; n < in_flight * 2; ++n) {
        const int turn = n / 2, word = n % 2 * 2;
#pragma unroll
        for (int m = 0; m < Side / 16 * (Side / 8); ++m) {
          const int i = m / (Side / 8), j = m % (Side / 8);
          const auto &upper = a[turn][2 * i].words, &lower = a[turn][2 * i + 1].words;
          multiply_add(sums[i][j], {upper[word], lower[word], upper[word + 1], lower[word + 1]},
                       b[turn][j].words[word], b[turn][j].words[word + 1]);
        }
      }
    }
  }

  Values<Width> multiply() const {
    Sums sums = {};
    sum_own_steps(sums);
    Square& own = squares()[threadIdx.x / 32];
#pragma unroll
    for (int m = 0; m < Side / 8 * (Side / 8); ++m) {
      const int i = m / (Side / 8), j = m % (Side / 8);
      Pack<float, 2>::of([&](int k) {
        return sums[i / 2][j][i % 2 * 2 + k];
      }).store(&own[8 * i + threadIdx.x % 32 / 4][8 * j + threadIdx.x % 4 * 2]);
    }
    __syncthreads();
    Values<Width> total = {};
#pragma unroll
    for (int warp = 0; warp < warps; ++warp) {
      const auto part =
          Pack<float, Width>::load(&squares()[warp][this->row_ % Side][this->lane_ * Width]);
      total = Values<Width>::of([&](int k) { return total[k] + part[k]; });
    }
    return total;
  }

  const Gather& gather_;
  const BFloat16 *source_, *filters_;
};

}  // namespace convoy::detail::cuda
