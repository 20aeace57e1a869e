#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace convoy::detail {

/// Nothing, unless all the bytes are valid in that encoding, which is named as iconv names it.
std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding);

/// A file's name may be any bytes, and a model's names are UTF-8. Others are taken for Latin-1.
std::string name_in_utf8(const std::string& name);

}  // namespace convoy::detail
