// Messages for people, and JSON for programs.
#pragma once

#include <fmt/format.h>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <string>

namespace convoy::detail::cli {

/// To standard error. Unlike fmt::print, it does not throw when nobody is listening.
template <class... Arguments>
void tell(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  std::fputs(fmt::format(format, std::forward<Arguments>(arguments)...).c_str(), stderr);
}

using Json = nlohmann::ordered_json;

/// One line. File names need not be UTF-8, so bytes that are not get replaced.
inline std::string json_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace convoy::detail::cli
