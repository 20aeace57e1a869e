// EXIF's eight orientations: cameras store pixels as the sensor saw them, and note the turn.
#pragma once

#include "data/pictures/picture.hpp"

namespace convoy::detail {

/// How a JPEG's EXIF block begins. In other formats it is usually left out.
inline constexpr std::string_view exif_prefix("Exif\0\0", 6);

/// That of the EXIF block or else of the XMP packet, either of which may be empty. It is 1, which
/// is upright, if they give none or are damaged: the pixels are still good.
int orientation_in(std::string_view exif, std::string_view xmp);

/// Turns the pixels, the alpha and the indices. A number outside 2 to 8 changes nothing.
Picture turned_upright(Picture picture, int orientation);

}  // namespace convoy::detail
