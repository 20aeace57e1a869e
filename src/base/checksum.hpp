// Checksums, and the seals by which Convoy knows a file that it wrote.
#pragma once

#include <libdeflate.h>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include "base/files.hpp"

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

// Checksums by which Convoy knows a file that it wrote, and that nobody has changed since.

/// A seal lies inside its file: the eight hexadecimal digits that follow `opening`. They are the
/// CRC-32 of the whole file as it is with these in their place.
inline constexpr std::string_view blank_seal = "00000000";

void fill_seal(std::string& bytes, std::string_view opening);
bool has_intact_seal(std::string_view bytes, std::string_view opening);

/// Of a whole file, which it reads piece by piece.
uint32_t checksum_of_file(const Path& path);

/// A stamp is an extended attribute, for formats with no room for a seal. It holds a role, and the
/// CRC-32s that the file may have: two, for a file that is about to grow.
CONVOY_EXPORT void stamp_file(const Path& path, std::string_view role,
                              std::initializer_list<uint32_t> checksums);

/// Nothing where the file system keeps no stamps.
std::optional<bool> has_intact_stamp(const Path& path, std::string_view role);

/// What opens the seal in each format that has one.
inline constexpr std::string_view safetensors_seal = R"("convoy.crc32":")";
inline constexpr std::string_view onnx_seal = "convoy.crc32\x12\x08";
inline constexpr std::string_view report_seal = R"(<meta name="convoy.crc32" content=")";

}  // namespace convoy::detail
