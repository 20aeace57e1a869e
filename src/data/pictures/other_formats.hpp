// Picture formats that Convoy knows of but does not decode, so that it never passes one over.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/files.hpp"

namespace convoy::detail {

/// The name of the format that begins so, such as "HEIC".
std::optional<std::string_view> undecoded_format_in(std::string_view bytes);
/// The name of a file's format, by its contents or else its suffix. Nothing for a file that Convoy
/// decodes, and for one that is no picture.
std::optional<std::string_view> undecoded_format_of(const Path& path);

/// Most raw formats are TIFF files whose first page is a preview, so only the suffix tells them.
bool is_named_like_camera_raw(const Path& path);
inline constexpr std::string_view camera_raw = "camera raw";

/// Why a file of that format cannot be used, and what to do.
std::string undecoded_reason(std::string_view format);

}  // namespace convoy::detail
