// What the source of a pointwise program is written against. NVRTC alone compiles this.
//
// A program runs inside a pass, which is its own or a product's. A pass is a PackOwner with:
//
//   Work, threads, resident     its argument, and the bounds of its launch
//   depth                       the pixels of a round. Their loads are in flight together
//   begin(prefetch)             called first; `prefetch(pixel)` asks the cache for its operands
//   for_rounds(prefetch, body)  calls `body(pixel_at(i), core_at(i))` for each round
#pragma once

#include "cuda/pack.cuh"
#include "ops/batch_norm_formulas.hpp"
#include "ops/binary.hpp"
#include "ops/unary_formulas.hpp"

namespace convoy::detail::cuda {

template <class Work, int Addresses, int Numbers>
struct Arguments {
  Work work;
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

  template <class T>
  static Values from(const Pack<T, Count>& pack) {
    return of([&](int k) { return pack[k]; });
  }

  template <class ValueAt>
  static Values of(const ValueAt& value_at) {
    Values values;
#pragma unroll
    for (int k = 0; k < Count; ++k) values.numbers[k] = value_at(k);
    return values;
  }

  Values rounded() const {
    return from(Pack<BFloat16, Count>::of([&](int k) { return numbers[k]; }));
  }
};

/// A bit for each of eight values, which is set where it is not zero.
struct Signs {
  uint8_t bits;

  static Signs of(const Values<8>& values) {
    uint32_t bits = 0;
#pragma unroll
    for (int k = 0; k < 8; ++k) bits |= values[k] != 0 ? 1 << k : 0;
    return {static_cast<uint8_t>(bits)};
  }

  Values<8> values(int) const {
    return Values<8>::of([&](int k) { return (bits & 1 << k) != 0 ? 1.0F : 0.0F; });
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

/// The values have eight bits, so their mean cannot dwarf their spread, and needs no pivot.
template <int Width>
struct RunningMoments {
  float count = 0;
  Values<Width> sums = {}, squares = {};

  void add(Pixel pixel, const Values<Width>& values) {
    if (!pixel.exists) return;
    count += 1;
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      sums.numbers[k] += values[k];
      squares.numbers[k] += values[k] * values[k];
    }
  }
};

/// A thread that owns a pack of channels in some pixels of one sample. The threads of a block form
/// rows, whose lanes have neighbouring packs. A block is one of some parts that share the pixels.
template <int Width>
class PackOwner {
 public:
  static constexpr int width = Width;

  /// The pitch of a tensor that is not embedded.
  int channels() const { return channels_; }
  Pixel any_pixel() const { return {0, has_channels_}; }

  template <class T, bool Samples, bool Pixels, bool Channels, int Stride>
  auto fetch(const void* operand, int pitch, Pixel pixel) const {
    const T* from = static_cast<const T*>(operand) +
                    offset<T, Samples, Pixels, Channels>(pitch, pixel) * Stride;
    if constexpr (std::is_same_v<T, Signs>) {
      return pixel.exists ? *from : Signs{};
    } else {
      constexpr int count = Channels ? Width : 1;
      Fetched<T, count, Stride> fetched;
#pragma unroll
      for (int i = 0; i < Stride; ++i)
        fetched.packs[i] = Pack<T, count>::load_or_zeros(from + i * count, pixel.exists);
      return fetched;
    }
  }

  template <class T>
  void prefetch(const void* operand, int pitch, Pixel pixel) const {
    if (pixel.exists)
      cuda::prefetch(static_cast<const T*>(operand) + offset<T, true, true, true>(pitch, pixel));
  }

  template <class T, bool Channels, int Count>
  void store(void* result, int pitch, Pixel pixel, const Values<Count>& values) const {
    if (!pixel.exists || (!Channels && lane_ > 0)) return;
    T* to = static_cast<T*>(result) + offset<T, true, true, Channels>(pitch, pixel);
    if constexpr (std::is_same_v<T, Signs>) {
      *to = Signs::of(values);
    } else {
      Pack<T, Channels ? Width : 1>::of([&](int k) { return values[k]; }).store(to);
    }
  }

  template <int Count>
  static void accumulate(Values<Width>& sums, Pixel pixel, const Values<Count>& values) {
    if (!pixel.exists) return;
#pragma unroll
    for (int k = 0; k < Width; ++k) sums.numbers[k] += values[k];
  }

  /// Leaves the block's sums in its row of the table.
  template <class T>
  void finish(void* table, const double* scale, Values<Width> sums) const {
    sums = over_block(sums);
    if (row_ > 0 || !has_channels_) return;
    const int64_t row = int64_t{sample_} * parts_ + part_;
    Pack<T, Width>::of([&](int k) {
      return sums[k] * static_cast<float>(*scale);
    }).store(static_cast<T*>(table) + row * channels_ + channel_);
  }

  /// A block's values are one of the table's parts. Those beyond the blocks are empty.
  void finish(void* table, const double* parts, const RunningMoments<Width>& own) const {
    const float count = over_block(Values<1>{own.count})[0];
    const Values<Width> sums = over_block(own.sums), squares = over_block(own.squares);
    if (row_ > 0 || !has_channels_) return;
#pragma unroll 1
    for (int part = part_; part < *parts; part += parts_) {
      Moments* moments = static_cast<Moments*>(table) + int64_t{part} * channels_ + channel_;
#pragma unroll
      for (int k = 0; k < Width; ++k)
        moments[k] = part == part_ ? Moments::around(0, count, sums[k], squares[k]) : Moments{};
    }
  }

 protected:
  int lane_, row_, lanes_, rows_;
  int sample_ = 0, pixels_ = 0, part_, parts_;
  int channel_, channels_;
  bool has_channels_;
  /// Shared memory for a pack of floats from each thread, once the rounds have ended.
  void* scratch_;

 private:
  /// Right in the block's first row.
  template <int Count>
  Values<Count> over_block(Values<Count> sums) const {
    using Row = Pack<float, Count>;
    Row* shared = static_cast<Row*>(scratch_) + row_ * lanes_ + lane_;
#pragma unroll 1
    for (int rows = rows_; rows > 1; rows = (rows + 1) / 2) {
      const int half = (rows + 1) / 2;
      __syncthreads();
      if (row_ >= half && row_ < rows) *shared = Row::of([&](int k) { return sums[k]; });
      __syncthreads();
      if (row_ + half >= rows) continue;
      const Row other = shared[half * lanes_];
      sums = Values<Count>::of([&](int k) { return sums[k] + other[k]; });
    }
    return sums;
  }

  template <class T, bool Samples, bool Pixels, bool Channels>
  int64_t offset(int pitch, Pixel pixel) const {
    constexpr int shift = std::is_same_v<T, Signs> ? 3 : 0;
    int row = Samples ? sample_ : 0;
    if (Pixels) row = row * pixels_ + pixel.place;
    return Channels ? int64_t{row} * (pitch >> shift) + (channel_ >> shift) : row;
  }
};

}  // namespace convoy::detail::cuda
