// Further pictures in a JPEG file: an MPO's views, or a stream's frames.
#pragma once

#include <string_view>

namespace convoy::detail {

/// Previews, gain maps and depth maps do not count: they only serve the first picture.
bool has_further_jpeg_frames(std::string_view file);

}  // namespace convoy::detail
