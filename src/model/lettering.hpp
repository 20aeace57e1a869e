// Text as pixels, in the strokes of glyphs.hpp. It needs no font file.
#pragma once

#include <string_view>

#include "convoy/tensor.hpp"

namespace convoy::detail {

/// One line of UTF-8, as u8[1, 1, height, W] of how much ink covers each pixel. Latin, Greek and
/// Cyrillic letters are drawn with their accents, and any other character is a box. A long text is
/// cut short, and ends in dots.
Tensor lettering_of(std::string_view text, int64_t height);

/// Whether none of the text's characters would be drawn as a box.
bool can_letter(std::string_view text);

}  // namespace convoy::detail
