#pragma once

#include <algorithm>

#include "cuda/ptx.cuh"
#include "graph/tensor_type.hpp"

namespace convoy::detail::cuda {

/// The elements in the widest load.
template <class T>
inline constexpr int full_width = 16 / sizeof(T);

/// Neighbouring elements that move together. Narrow ones share registers.
template <class T, int Width>
struct alignas(std::min<size_t>(sizeof(T) * Width, 16)) Pack {
  static constexpr bool has_pairs = std::is_same_v<T, BFloat16> && Width % 2 == 0;
  static constexpr bool has_quads = std::is_same_v<T, uint8_t> && Width % 4 == 0;
  static constexpr int in_word = has_pairs ? 2 : has_quads ? 4 : 1;
  std::conditional_t<(in_word > 1), uint32_t, T> words[Width / in_word];

  __device__ static Pack load(const T* from) { return *reinterpret_cast<const Pack*>(from); }
  __device__ static Pack load_or_zeros(const T* from, bool exists) {
    return exists ? load(from) : Pack{};
  }
  __device__ void store(T* to) const { *reinterpret_cast<Pack*>(to) = *this; }

  /// Element k is `value_at(k)`, rounded.
  template <class ValueAt>
  __device__ static Pack of(const ValueAt& value_at) {
    Pack pack;
#pragma unroll
    for (int k = 0; k < Width; k += in_word) {
      if constexpr (has_pairs) {
        pack.words[k / 2] =
            round_pair(convert<float>(value_at(k)), convert<float>(value_at(k + 1)));
      } else if constexpr (has_quads) {
        const auto byte = [&](int i) { return uint32_t{convert<T>(value_at(k + i))} << 8 * i; };
        pack.words[k / 4] = byte(0) | byte(1) | byte(2) | byte(3);
      } else {
        pack.words[k] = convert<T>(value_at(k));
      }
    }
    return pack;
  }

  __device__ Compute<T> operator[](int k) const {
    const auto word = words[k / in_word];
    if constexpr (has_pairs) {
      return bits_as<float>(k % 2 == 0 ? word << 16 : word & 0xffff0000);
    } else if constexpr (has_quads) {
      return static_cast<uint8_t>(word >> 8 * (k % 4));
    } else {
      return word;
    }
  }

  /// For bytes: whether element k is this one, in a single instruction.
  [[nodiscard]] __device__ bool has(int k, uint32_t byte) const {
    return ((words[k / in_word] ^ byte * 0x01010101) & 0xffU << 8 * (k % in_word)) == 0;
  }
};

/// The gradient of a window's result, and the slot in the window that each element came from.
template <class T, int Width>
struct RoutedGradient {
  Pack<T, Width> dy{};
  Pack<uint8_t, Width> slots{};

  RoutedGradient() = default;
  __device__ RoutedGradient(const T* all_dy, const uint8_t* all_slots, int64_t at)
      : dy(Pack<T, Width>::load(all_dy + at)), slots(Pack<uint8_t, Width>::load(all_slots + at)) {}

  __device__ void add_to(float (&sums)[Width], uint32_t slot) const {
#pragma unroll
    for (int k = 0; k < Width; ++k) {
      if (slots.has(k, slot)) sums[k] += dy[k];
    }
  }
};

template <int Value>
using Constant = std::integral_constant<int, Value>;

/// Calls `visit(type, width)` with the widest pack, of 16 bytes or one element, that divides the
/// channels. Float64 has no fast kernels.
template <class Visit>
void visit_pack(DType dtype, int64_t channels, const Visit& visit) {
  const auto with_type = [&]<class T>(std::type_identity<T> type) {
    if (channels % full_width<T> == 0) return visit(type, Constant<full_width<T>>{});
    visit(type, Constant<1>{});
  };
  if (dtype == DType::bf16) with_type(std::type_identity<BFloat16>{});
  if (dtype == DType::f32) with_type(std::type_identity<float>{});
}

}  // namespace convoy::detail::cuda
