// Which of a TIFF's pages is its picture.
#pragma once

#include "data/pictures/tiff_file.hpp"

namespace convoy::detail {

/// Turns to the page of which any others are thumbnails or a pyramid's levels. Throws if the file
/// holds several pictures.
void turn_to_only_picture(TiffFile& tiff);

}  // namespace convoy::detail
