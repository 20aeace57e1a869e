#pragma once

#include <string_view>
#include <vector>

#include "data/pixels.hpp"

namespace convoy::detail {

/// How a picture meets a frame of another shape.
enum class Fit : uint8_t {
  pad,      ///< All of it, centred on black.
  stretch,  ///< All of it, distorted.
  crop,     ///< Its middle, filling the frame.
};
inline std::vector<std::string_view> names_of(Fit) { return {"pad", "stretch", "crop"}; }

/// Brings a picture on the host to a size, in its own type. A triangle filter does it, widened when
/// shrinking so that nothing aliases.
Tensor fit_to_frame(const Tensor& picture, Size2 frame, Fit fit);

}  // namespace convoy::detail
