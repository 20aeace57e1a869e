// Checksums by which Convoy knows a file that it wrote, and that nobody has changed since.
#pragma once

#include <string>
#include <string_view>

#include "data/files.hpp"

namespace convoy::detail {

/// A seal lies inside its file: the eight hexadecimal digits that follow `opening`. They are the
/// CRC-32 of the whole file as it is with these in their place.
inline constexpr std::string_view blank_seal = "00000000";

void fill_seal(std::string& bytes, std::string_view opening);
bool has_intact_seal(std::string_view bytes, std::string_view opening);

/// A stamp is an extended attribute, for formats with no room for a seal. It holds a role, and the
/// CRC-32s that the file may have: two, for a file that is about to grow.
void stamp_file(const Path& path, std::string_view role, std::initializer_list<uint32_t> checksums);

/// Nothing where the file system keeps no stamps.
std::optional<bool> has_intact_stamp(const Path& path, std::string_view role);

}  // namespace convoy::detail
