// Just enough of Matroska (RFC 9559) to hand ffmpeg raw RGB frames, each with a time of its own.
#pragma once

#include <string>

#include "graph/tensor_type.hpp"

namespace convoy::detail {

/// What comes before all frames of this type.
std::string matroska_opening(const TensorType& frame, double seconds_per_frame);
/// What comes before each one's pixels.
std::string matroska_frame_opening(const TensorType& frame, double time);

}  // namespace convoy::detail
