#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "base/errors.hpp"

namespace convoy::detail {

/// The fields of a binary format, by their offsets. Reading past the end throws.
class BinaryFields {
 public:
  BinaryFields(std::string_view bytes, std::endian order) : bytes_(bytes), order_(order) {}

  [[nodiscard]] size_t size() const { return bytes_.size(); }
  [[nodiscard]] bool holds(size_t at, size_t count) const {
    return at <= size() && count <= size() - at;
  }
  [[nodiscard]] const uint8_t* bytes(size_t at, size_t count) const {
    if (!holds(at, count)) fail("it is truncated");
    return reinterpret_cast<const uint8_t*>(bytes_.data()) + at;
  }
  /// An unsigned number of up to four bytes.
  [[nodiscard]] uint32_t number(size_t at, size_t count) const {
    const uint8_t* field = bytes(at, count);
    uint32_t value = 0;
    for (size_t i = 0; i < count; ++i) {
      value = value << 8 | field[order_ == std::endian::big ? i : count - 1 - i];
    }
    return value;
  }
  [[nodiscard]] uint32_t u8(size_t at) const { return number(at, 1); }
  [[nodiscard]] uint32_t u16(size_t at) const { return number(at, 2); }
  [[nodiscard]] uint32_t u32(size_t at) const { return number(at, 4); }

 private:
  std::string_view bytes_;
  std::endian order_;
};

inline std::string_view as_chars(const void* bytes, size_t count) {
  return {static_cast<const char*>(bytes), count};
}

}  // namespace convoy::detail
