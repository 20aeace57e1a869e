#pragma once

#include <libdeflate.h>

#include <cstdint>
#include <span>

namespace convoy::detail {

/// The CRC-32 of what gave `checksum`, followed by the bytes of these values.
template <class Values>
uint32_t extend_checksum(uint32_t checksum, const Values& values) {
  const std::span all(values);
  // It restarts on a null pointer, which an empty list may have.
  if (all.empty()) return checksum;
  return libdeflate_crc32(checksum, all.data(), all.size_bytes());
}

/// Joins two digests into one whose bits all depend on both, by SplitMix64's finalizer.
constexpr uint64_t mix_digests(uint64_t first, uint64_t second) {
  const auto scrambled = [](uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  };
  return scrambled(scrambled(first + 0x9e3779b97f4a7c15) + second);
}

/// 64 bits, since a CRC-32 alone collides among 100,000 samples. Models store what follows from it.
template <class Values>
uint64_t digest_of(const Values& values) {
  const std::span all(values);
  const uint32_t sums = all.empty() ? 0 : libdeflate_adler32(1, all.data(), all.size_bytes());
  return mix_digests(all.size_bytes(), uint64_t{extend_checksum(0, all)} << 32 | sums);
}

}  // namespace convoy::detail
