#pragma once

#include <string_view>
#include <vector>

#include "data/pictures/pixels.hpp"

namespace convoy::detail {

/// How a picture meets a frame of another shape.
enum class Fit : uint8_t {
  pad,      ///< All of it, centred on black.
  stretch,  ///< All of it, distorted.
  crop,     ///< Its middle, filling the frame.
};
inline std::vector<std::string_view> names_of(Fit) { return {"pad", "stretch", "crop"}; }

/// Pillow's two. Each is widened when shrinking, so that nothing aliases.
enum class FrameFilter : uint8_t { bilinear, bicubic };
inline std::vector<std::string_view> names_of(FrameFilter) { return {"bilinear", "bicubic"}; }

/// One way to look at a framed picture. The default is the usual one.
struct FrameView {
  /// Where the frame moves along each axis: -1 to the start, 0 nowhere, 1 to the end. A crop moves
  /// to the picture's edge. Where nothing is cut off, the frame moves by a sixteenth of its side
  /// and its edge repeats, so that things keep the size that they had in training.
  Size2 corner{0, 0};
  bool is_mirrored = false;

  friend bool operator==(const FrameView&, const FrameView&) = default;
};

/// Brings a picture on the host to a size, in its own type. A crop takes `crop_fraction` of the
/// largest part that would fill the frame.
Tensor fit_to_frame(const Tensor& picture, Size2 frame, Fit fit,
                    FrameFilter filter = FrameFilter::bilinear, double crop_fraction = 1,
                    const FrameView& view = {});

}  // namespace convoy::detail
