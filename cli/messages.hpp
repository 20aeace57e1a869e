#pragma once

#include <fmt/format.h>

#include <cstdio>

namespace convoy::detail::cli {

/// To standard error. Unlike fmt::print, it does not throw when nobody is listening.
template <class... Arguments>
void tell(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  std::fputs(fmt::format(format, std::forward<Arguments>(arguments)...).c_str(), stderr);
}

}  // namespace convoy::detail::cli
