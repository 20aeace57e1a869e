// Numbers as people like to read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace convoy::detail {

/// "1,234,567"
std::string with_commas(int64_t count);
/// In at most four characters: "9999", "12k", "1.2M".
std::string abbreviated(int64_t count);
/// Five significant digits, or the whole part if that has more: "0.12346", "154,322".
std::string rounded_figure(double value);
/// "1 epoch", "1,200 steps"
std::string count_of(int64_t count, std::string_view noun);

}  // namespace convoy::detail
