// Convoy's own font. A glyph is strokes of a pen, with spaces between them. A stroke is points, and
// a point is two digits: its column and its row. Capitals reach from row 0 to the baseline, small
// letters from row 2, and descenders to row 8. Accents are two columns wide.
#pragma once

#include <optional>
#include <string_view>

namespace convoy::detail {

inline constexpr int glyph_baseline = 6;
inline constexpr std::string_view missing_glyph = "0040460600";

std::optional<std::string_view> strokes_of_glyph(char32_t character);

}  // namespace convoy::detail
