// What the text of one cell means.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace convoy::detail {

/// The sign before a number's fraction. The other one may group its thousands.
enum class DecimalMark : uint8_t { point, comma };
inline std::vector<std::string_view> names_of(DecimalMark) { return {"point", "comma"}; }

/// Without the spaces around it, the no-break and invisible ones included.
std::string_view trimmed(std::string_view text);

/// Whether it is empty, or one of the usual words for that, such as "NA".
bool means_missing(std::string_view cell);

/// Its value, if it is a number within float32's range. A currency or percent sign is dropped.
std::optional<double> parse_number(std::string_view cell, DecimalMark mark);

/// A finite number as a program writes it, in whose locale the decimal mark may be a comma.
std::optional<double> parse_coordinate(std::string_view text);

/// One text for all spellings of a plain number, such as "1.5" and "1,50"; nothing for other text.
std::optional<std::string> value_key(std::string_view cell);

/// Whether it is a number with either decimal mark.
bool spells_number(std::string_view cell);

/// Whether it is a number, or one with a unit or brackets: "5 kg", "<0.1", "(12.50)".
bool spells_quantity(std::string_view cell);

/// In quotes, on one line, and short enough for a message.
std::string excerpt(std::string_view cell);

}  // namespace convoy::detail
