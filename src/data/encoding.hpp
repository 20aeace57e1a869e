// From bytes to text, and the one form in which names are compared.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace convoy::detail {

struct Decoded {
  /// In UTF-8, up to the first byte that is not valid in the encoding.
  std::string text;
  bool is_whole = false;
};

/// Throws a UsageError unless iconv knows the encoding.
Decoded decode(std::string_view bytes, const std::string& encoding);

/// In Unicode's normal form C, since systems differ in how they store accents. Bytes that are not
/// UTF-8 stay as they are.
std::string composed(std::string_view name);
/// In normal form D, as macOS names files.
std::string decomposed(std::string_view name);

}  // namespace convoy::detail
