// EXIF's eight orientations: cameras store pixels as the sensor saw them, and note the turn.
#pragma once

#include "data/pictures/picture.hpp"

namespace convoy::detail {

/// How a JPEG's EXIF block begins. In other formats it is usually left out.
inline constexpr std::string_view exif_prefix("Exif\0\0", 6);

/// 1, which is upright, if the block gives none or is damaged: the pixels are still good.
int exif_orientation(std::string_view exif);

/// Turns the pixels, the alpha and the indices. A number outside 2 to 8 changes nothing.
Picture turned_upright(Picture picture, int orientation);

}  // namespace convoy::detail
