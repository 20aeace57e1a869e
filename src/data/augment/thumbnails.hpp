// The small copies of training pictures on which augmentations are tried.
#pragma once

#include <limits>

#include "data/preprocessing.hpp"
#include "data/survey.hpp"

namespace convoy::detail {

inline constexpr int64_t thumbnail_side = 32;
inline constexpr int64_t whole_picture = std::numeric_limits<int64_t>::max();

/// Different samples, in an order that their contents give: copies would vouch for each other.
std::vector<int64_t> distinct_samples(const SurveyedSamples& samples);

/// The middle of a picture, of at most this side.
Tensor close_up(const Tensor& picture, int64_t side);

/// f32[N, C, H, W], of close-ups whose side is `shown`.
Tensor thumbnails_of(const PictureSet& pictures, const std::vector<int64_t>& chosen,
                     const Preprocessing& preprocessing, Size2 size, int64_t shown = whole_picture);

/// With a mean of 0 and a deviation of 1, over all of them.
Tensor standardized(const Tensor& pictures);

}  // namespace convoy::detail
