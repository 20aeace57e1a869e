// What the source of a pointwise program is written against. NVRTC alone compiles this.
//
// A thread owns a pack of channels (threadIdx.x) in some pixels (threadIdx.y). It fetches several
// pixels at a time, so that their loads are in flight together, and then computes one after
// another.
#pragma once

#include "cuda/pack.cuh"
#include "cuda/pointwise/sizes.hpp"
#include "ops/binary.hpp"
#include "ops/unary_formulas.hpp"

namespace convoy::detail::cuda {

inline constexpr int program_threads = 256;

template <int Addresses, int Numbers>
struct Arguments {
  ProgramSizes sizes;
  void* addresses[Addresses];
  double numbers[Numbers];
};

template <int Place, class List>
struct At;
template <class First, class... Rest>
struct At<0, OpList<First, Rest...>> : std::type_identity<First> {};
template <int Place, class First, class... Rest>
struct At<Place, OpList<First, Rest...>> : At<Place - 1, OpList<Rest...>> {};

/// A number for each of a thread's channels, or one for them all.
template <int Count>
struct Values {
  float numbers[Count];

  float operator[](int k) const { return numbers[Count == 1 ? 0 : k]; }

  template <class ValueAt>
  static Values of(const ValueAt& value_at) {
    Values values;
#pragma unroll
    for (int k = 0; k < Count; ++k) values.numbers[k] = value_at(k);
    return values;
  }
};

template <int Place>
auto formula_of(const double* parameters) {
  typename At<Place, UnaryFormulas>::type formula;
  if constexpr (sizeof(formula) > 1) memcpy(&formula, parameters, sizeof(formula));
  return formula;
}

template <int Place, int A>
Values<A> unary(const double* parameters, const Values<A>& a) {
  return Values<A>::of([&](int k) { return formula_of<Place>(parameters).value(a[k]); });
}

template <int Place, int A, int B>
auto derivative(const double* parameters, const Values<A>& a, const Values<B>& b) {
  return Values<(A > B ? A : B)>::of(
      [&](int k) { return b[k] * formula_of<Place>(parameters).derivative(a[k]); });
}

template <int Place, int A, int B>
auto binary(const Values<A>& a, const Values<B>& b) {
  return Values<(A > B ? A : B)>::of(
      [&](int k) { return At<Place, BinaryOps>::type::value(a[k], b[k]); });
}

/// A thread's elements of an operand, which lie `Stride` apart.
template <class T, int Count, int Stride>
struct Fetched {
  Pack<T, Count> packs[Stride];

  Values<Count> values(int offset) const {
    return Values<Count>::of([&](int k) {
      const int at = k * Stride + offset;
      return packs[at / Count][at % Count];
    });
  }
};

struct Pixel {
  int place;
  /// Whether the thread has any elements there.
  bool exists;
};

template <int Width, int Depth>
class Thread {
 public:
  explicit Thread(const ProgramSizes& sizes) : sizes_(sizes) {
    const int block = blockIdx.x / sizes.tiles;
    channel_ = (blockIdx.x % sizes.tiles * blockDim.x + threadIdx.x) * Width;
    part_ = block % sizes.parts;
    sample_ = sizes.goes_backwards ? sizes.samples - 1 - block / sizes.parts : block / sizes.parts;
    wait_for_operands();
  }

  // The block's rounds, which are the same for all its threads.
  int first_round() const { return part_ * blockDim.y * Depth; }
  int round_length() const { return sizes_.parts * blockDim.y * Depth; }

  Pixel pixel(int round, int i) const {
    const int place = round + i * blockDim.y + threadIdx.y;
    return {sizes_.goes_backwards ? sizes_.pixels - 1 - place : place,
            place < sizes_.pixels && has_channels()};
  }
  Pixel any_pixel() const { return {0, has_channels()}; }

  template <class T, bool Samples, bool Pixels, bool Channels, int Stride>
  auto fetch(const void* operand, Pixel pixel) const {
    constexpr int count = Channels ? Width : 1;
    const T* from =
        static_cast<const T*>(operand) + offset<Samples, Pixels, Channels>(pixel) * Stride;
    Fetched<T, count, Stride> fetched;
#pragma unroll
    for (int i = 0; i < Stride; ++i)
      fetched.packs[i] = Pack<T, count>::load_or_zeros(from + i * count, pixel.exists);
    return fetched;
  }

  /// Has the cache fetch a later round's elements while this one is computed.
  template <class T>
  void prefetch(const void* operand, int round) const {
#pragma unroll
    for (int i = 0; i < Depth && Depth > 1; ++i) {
      const Pixel later = pixel(round, i);
      if (later.exists)
        cuda::prefetch(static_cast<const T*>(operand) + offset<true, true, true>(later));
    }
  }

  template <class T, bool Channels, int Count>
  void store(void* result, Pixel pixel, const Values<Count>& values) const {
    if (!pixel.exists || (!Channels && threadIdx.x > 0)) return;
    Pack<T, Channels ? Width : 1>::of([&](int k) {
      return values[k];
    }).store(static_cast<T*>(result) + offset<true, true, Channels>(pixel));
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
      __shared__ float of_warps[program_threads / 32];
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

  template <int Count>
  static void accumulate(Values<Width>& sums, Pixel pixel, const Values<Count>& values) {
    if (!pixel.exists) return;
#pragma unroll
    for (int k = 0; k < Width; ++k) sums.numbers[k] += values[k];
  }

  /// Adds up each channel over the block, and leaves that in the block's row of the table.
  template <class T>
  void finish(void* table, const double* scale, Values<Width> sums) const {
    using Row = Pack<float, Width>;
    Row* shared = shared_rows() + threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (int rows = blockDim.y; rows > 1; rows = (rows + 1) / 2) {
      const int half = (rows + 1) / 2;
      __syncthreads();
      if (threadIdx.y >= half && threadIdx.y < rows)
        *shared = Row::of([&](int k) { return sums[k]; });
      __syncthreads();
      if (threadIdx.y + half >= rows) continue;
      const Row other = shared[half * blockDim.x];
      sums = Values<Width>::of([&](int k) { return sums[k] + other[k]; });
    }
    if (threadIdx.y > 0 || !has_channels()) return;
    const int64_t row = int64_t{sample_} * sizes_.parts + part_;
    Pack<T, Width>::of([&](int k) {
      return sums[k] * static_cast<float>(*scale);
    }).store(static_cast<T*>(table) + row * sizes_.channels + channel_);
  }

 private:
  static Pack<float, Width>* shared_rows() {
    __shared__ Pack<float, Width> rows[program_threads];
    return rows;
  }

  bool has_channels() const { return channel_ < sizes_.channels; }

  template <bool Samples, bool Pixels, bool Channels>
  int64_t offset(Pixel pixel) const {
    int row = Samples ? sample_ : 0;
    if (Pixels) row = row * sizes_.pixels + pixel.place;
    return Channels ? int64_t{row} * sizes_.channels + channel_ : row;
  }

  const ProgramSizes& sizes_;
  int sample_, part_, channel_;
};

}  // namespace convoy::detail::cuda
