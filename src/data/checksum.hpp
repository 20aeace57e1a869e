#pragma once

#include <zlib.h>

#include <cstdint>
#include <span>

namespace convoy::detail {

/// The CRC-32 of what gave `checksum`, followed by the bytes of these values.
template <class Values>
uint32_t extend_checksum(uint32_t checksum, const Values& values) {
  const std::span all(values);
  // zlib restarts on a null pointer, which an empty list may have.
  if (all.empty()) return checksum;
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(all.data()), all.size_bytes());
}

}  // namespace convoy::detail
