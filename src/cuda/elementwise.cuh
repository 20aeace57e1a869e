// The kernels behind the loops whose threads share nothing.
#pragma once

#include "cuda/divisor.hpp"
#include "cuda/launch.cuh"
#include "cuda/pack.cuh"
#include "kernels/call.hpp"

namespace convoy::detail::cuda {

/// Finds sites and offsets without a division, wherever the indices have at most 31 bits.
struct FastExtents : Extents {
  Divisor channels;
  PixelGrid pixels;

  explicit FastExtents(const Extents& of) : Extents(of), channels(c), pixels(h, w) {}

  [[nodiscard]] __device__ Site site(int64_t index) const {
    if (index >= Divisor::limit) return Extents::site(index);
    const auto [pixel, channel] = channels.divide(index);
    const auto [sample, i, j] = pixels.place(pixel);
    return {sample, channel, i, j, index};
  }
};

template <size_t K>
struct FastWalk : Walk<K> {
  std::array<Divisor, max_rank> divisors;

  explicit FastWalk(const Walk<K>& walk) : Walk<K>(walk) {
    for (int axis = 0; axis < walk.rank; ++axis) divisors[axis] = Divisor(walk.extents[axis]);
  }

  [[nodiscard]] __device__ typename Walk<K>::Offsets offsets(int64_t index) const {
    if (index >= Divisor::limit) return Walk<K>::offsets(index);
    typename Walk<K>::Offsets result{};
    uint32_t rest = index;
#pragma unroll 1
    for (int axis = 0; axis < this->rank; ++axis) {
      const auto [outer, position] = divisors[axis].divide(rest);
#pragma unroll
      for (size_t k = 0; k < K; ++k) result[k] += uint32_t(position) * this->strides[axis][k];
      rest = outer;
    }
    return result;
  }

  /// Whether every `width` elements of a tensor along this walk are one aligned pack, or one
  /// element.
  [[nodiscard]] bool is_packed(size_t k, int width) const {
    const bool repeats =
        this->rank > 0 && this->extents[0] % width == 0 && this->strides[0][k] == 0;
    return repeats || this->has_aligned_runs(k, width);
  }
};

template <class Body>
__global__ void for_each_kernel(int64_t count, const __grid_constant__ Body body) {
  wait_for_operands();
  if (thread_in_grid() < count) body(thread_in_grid());
}

template <class Body>
struct AtSite {
  FastExtents extents;
  Body body;
  __device__ void operator()(int64_t i) const { body(extents.site(i)); }
};

template <size_t K, class Body>
struct AlongWalk {
  FastWalk<K> walk;
  Body body;
  __device__ void operator()(int64_t i) const { body(i, walk.offsets(i)); }
};

template <class T, int Width, class ValueAt>
struct FillRun {
  FastExtents extents;
  T* y;
  ValueAt value_at;

  __device__ void operator()(int64_t run) const {
    const auto found = value_at(ChannelRun<Width>{extents.site(run * Width)});
    Pack<T, Width>::of([&](int k) { return found.values[k]; }).store(y + run * Width);
  }
};

template <class... Elements>
inline constexpr int common_width = std::min({full_width<Elements>...});

template <int Width, class To, class Function, class... Packs>
__device__ void store_mapped(To* y, const Function& function, const Packs&... x) {
  Pack<To, Width>::of([&](int k) { return function(x[k]...); }).store(y);
}

/// A thread owns one pack of y.
template <class To, class Function, class... From>
__global__ void map_dense_kernel(int64_t count, To* y, const __grid_constant__ Function function,
                                 const From*... x) {
  wait_for_operands();
  constexpr int width = common_width<To, From...>;
  const int64_t first = thread_in_grid() * width;
  if (first + width <= count)
    return store_mapped<width>(y + first, function, Pack<From, width>::load(x + first)...);
#pragma unroll 1
  for (int64_t i = first; i < count; ++i) y[i] = convert<To>(function(Compute<From>(x[i])...));
}

template <int Width, class T>
__device__ Pack<T, Width> load_or_repeat(const T* from, int64_t stride) {
  if (stride != 0) return Pack<T, Width>::load(from);
  return Pack<T, Width>::of([value = *from](int) { return value; });
}

template <class Indices, class To, class Function, class... From>
struct MapAlongWalk;

/// A thread owns one pack of y. Unless the operands are packed too, it gathers them.
template <size_t... I, class To, class Function, class... From>
struct MapAlongWalk<std::index_sequence<I...>, To, Function, From...> {
  static constexpr int width = common_width<To, From...>;
  FastWalk<sizeof...(I)> walk;
  To* y;
  Function function;
  std::array<const void*, sizeof...(I)> x;
  bool is_packed;

  MapAlongWalk(const Walk<sizeof...(I)>& along, To* y, const Function& function, const From*... x)
      : walk(along),
        y(y),
        function(function),
        x{x...},
        is_packed(((walk.is_packed(I, width) && reinterpret_cast<uintptr_t>(x) % 16 == 0) && ...)) {
  }

  __device__ void operator()(int64_t pack) const {
    const int64_t first = pack * width;
    if (is_packed) {
      const auto at = walk.offsets(first);
      return store_mapped<width>(
          y + first, function,
          load_or_repeat<width>(static_cast<const From*>(x[I]) + at[I], walk.strides[0][I])...);
    }
    const auto value_at = [&](int k) {
      const auto at = walk.offsets(first + k);
      return function(Compute<From>(static_cast<const From*>(x[I])[at[I]])...);
    };
    if (first + width <= walk.size) return Pack<To, width>::of(value_at).store(y + first);
#pragma unroll 1
    for (int k = 0; first + k < walk.size; ++k) y[first + k] = convert<To>(value_at(k));
  }
};

}  // namespace convoy::detail::cuda
