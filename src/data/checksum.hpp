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

}  // namespace convoy::detail
