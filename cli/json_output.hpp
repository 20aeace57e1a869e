#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace convoy::detail::cli {

using Json = nlohmann::ordered_json;

/// One line. File names need not be UTF-8, so bytes that are not get replaced.
inline std::string json_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace convoy::detail::cli
