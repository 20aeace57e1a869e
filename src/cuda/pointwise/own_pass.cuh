// The pass of a program that runs alone. A thread owns a pack of channels (threadIdx.x) in some
// pixels (threadIdx.y). NVRTC alone compiles this.
#pragma once

#include "cuda/pointwise/program.cuh"
#include "cuda/pointwise/sizes.hpp"

namespace convoy::detail::cuda {

template <int Width, int Depth>
class OwnPass : public PackOwner<Width> {
 public:
  using Work = ProgramSizes;
  static constexpr int threads = 256, resident = 2, depth = Depth;

  OwnPass(const Work& sizes, void* const*) : goes_backwards_(sizes.goes_backwards) {
    __shared__ Pack<float, Width> scratch[threads];
    const int block = blockIdx.x / sizes.tiles, sample = block / sizes.parts;
    this->lane_ = threadIdx.x;
    this->row_ = threadIdx.y;
    this->lanes_ = blockDim.x;
    this->rows_ = blockDim.y;
    this->sample_ = goes_backwards_ ? sizes.samples - 1 - sample : sample;
    this->pixels_ = sizes.pixels;
    this->part_ = block % sizes.parts;
    this->parts_ = sizes.parts;
    this->channel_ = (blockIdx.x % sizes.tiles * blockDim.x + threadIdx.x) * Width;
    this->channels_ = sizes.channels;
    this->has_channels_ = this->channel_ < sizes.channels;
    this->scratch_ = scratch;
  }

  void begin(const auto& prefetch) const {
    wait_for_operands();
    prefetch_round(prefetch, first_round());
  }

  /// The rounds are the same for all the block's threads.
  void for_rounds(const auto& prefetch, const auto& body) const {
    const int length = this->parts_ * blockDim.y * Depth;
#pragma unroll 1
    for (int round = first_round(); round < this->pixels_; round += length) {
      prefetch_round(prefetch, round + length);
      body([&](int i) { return pixel(round, i); }, nullptr);
    }
  }

  /// A row's threads are a power of two up to 32, or whole warps.
  template <int Count>
  Values<1> row_sum(const double* scale, Pixel pixel, const Values<Count>& values) const {
    float sum = 0;
#pragma unroll
    for (int k = 0; k < Width; ++k) sum += values[k];
    if (!pixel.exists) sum = 0;
#pragma unroll
    for (int bit = 16; bit > 0; bit /= 2) {
      if (bit < blockDim.x) sum += __shfl_xor_sync(0xffffffff, sum, bit);
    }
    if (blockDim.x > 32) {
      __shared__ float of_warps[threads / 32];
      const int warps = blockDim.x / 32;
      __syncthreads();
      if (threadIdx.x % 32 == 0) of_warps[threadIdx.y * warps + threadIdx.x / 32] = sum;
      __syncthreads();
      sum = 0;
#pragma unroll 1
      for (int warp = 0; warp < warps; ++warp) sum += of_warps[threadIdx.y * warps + warp];
    }
    return {sum * static_cast<float>(*scale)};
  }

 private:
  int first_round() const { return this->part_ * blockDim.y * Depth; }

  Pixel pixel(int round, int i) const {
    const int place = round + i * blockDim.y + threadIdx.y;
    return {goes_backwards_ ? this->pixels_ - 1 - place : place,
            place < this->pixels_ && this->has_channels_};
  }

  void prefetch_round(const auto& prefetch, int round) const {
#pragma unroll
    for (int i = 0; i < Depth && Depth > 1; ++i) prefetch(pixel(round, i));
  }

  bool goes_backwards_;
};

}  // namespace convoy::detail::cuda
