// Counter-based random numbers: a draw is a function of where it is used, not of what came before.
#pragma once

#include <array>
#include <cmath>
#include <numbers>

#include "graph/portable.hpp"

namespace convoy::detail {

using Words = std::array<uint32_t, 4>;

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
CONVOY_HOST_DEVICE constexpr Words philox(Words counter, uint64_t key) {
  auto key0 = static_cast<uint32_t>(key);
  auto key1 = static_cast<uint32_t>(key >> 32);
  CONVOY_UNROLL
  for (int round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xd2511f53} * counter[0];
    const uint64_t second = uint64_t{0xcd9e8d57} * counter[2];
    counter = {
        static_cast<uint32_t>(second >> 32) ^ counter[1] ^ key0, static_cast<uint32_t>(second),
        static_cast<uint32_t>(first >> 32) ^ counter[3] ^ key1, static_cast<uint32_t>(first)};
    key0 += 0x9e3779b9;
    key1 += 0xbb67ae85;
  }
  return counter;
}

/// The draws of one use of randomness in one step.
struct Draws {
  uint64_t seed = 0;
  /// Its low 40 bits count.
  uint64_t step = 0;
  /// Its low 24 bits count.
  uint32_t stream = 0;

  /// `clock` is a tensor i64[2] of the seed and the step.
  CONVOY_HOST_DEVICE static Draws at(const int64_t* clock, int64_t stream) {
    return {static_cast<uint64_t>(clock[0]), static_cast<uint64_t>(clock[1]),
            static_cast<uint32_t>(stream)};
  }

  [[nodiscard]] CONVOY_HOST_DEVICE constexpr Words words(uint64_t index) const {
    return philox({static_cast<uint32_t>(index), static_cast<uint32_t>(index >> 32),
                   static_cast<uint32_t>(step), static_cast<uint32_t>(step >> 32) << 24 | stream},
                  seed);
  }
};

/// Strictly between 0 and 1, and exact in float, so that every type sees the same draw.
CONVOY_HOST_DEVICE constexpr float unit_interval(uint32_t word) {
  return (static_cast<float>(word >> 9) + 0.5F) * 0x1p-23F;
}

/// A standard normal draw, by Box and Muller.
template <class T>
CONVOY_HOST_DEVICE T standard_normal(const Words& words) {
  return std::sqrt(-2 * std::log(T{unit_interval(words[0])})) *
         std::cos(2 * std::numbers::pi_v<T> * unit_interval(words[1]));
}

/// From 0 to count - 1.
CONVOY_HOST_DEVICE constexpr int64_t below(uint32_t word, int64_t count) {
  return static_cast<int64_t>(word * static_cast<uint64_t>(count) >> 32);
}

/// The element at `position` of a random permutation of 0 to count - 1, found without storing the
/// others: a Feistel network permutes the next power of four, and is repeated until it lands
/// inside.
CONVOY_HOST_DEVICE constexpr int64_t permuted(int64_t position, int64_t count, const Words& key) {
  int half_bits = 1;
  while (int64_t{1} << (2 * half_bits) < count) ++half_bits;
  const uint64_t mask = (uint64_t{1} << half_bits) - 1;
  auto value = static_cast<uint64_t>(position);
  do {
    uint64_t left = value >> half_bits;
    uint64_t right = value & mask;
    for (uint64_t round = 0; round < 8; ++round) {
      uint64_t mixed = (right << 32 | key[round % 4]) + round * 0x9e3779b97f4a7c15;
      mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
      mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
      const uint64_t next = left ^ ((mixed >> 32) & mask);
      left = right;
      right = next;
    }
    value = left << half_bits | right;
  } while (value >= static_cast<uint64_t>(count));
  return static_cast<int64_t>(value);
}

}  // namespace convoy::detail
