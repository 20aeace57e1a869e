// Operators on the channels of each pixel. Group o of `count` has the channels c with
// c mod count = o.
#pragma once

#include "convoy/tensor.hpp"

namespace CONVOY_EXPORT convoy {

/// Repeats the channels, or truncates them, to `count`.
Tensor tile_channels(const Tensor& x, int64_t count);
Tensor last_channels(const Tensor& x, int64_t count);
Tensor append_channels(const Tensor& x, const Tensor& more);
/// Appends `count` channels of one value.
Tensor append_channels(const Tensor& x, int64_t count, double value);
/// Appends j / W, i / H, 1 - |2j / W - 1| and 1 - |2i / H - 1|.
Tensor coord_channels(const Tensor& x);
/// `count` channels of zeros, in place of those of x.
Tensor zeros(const Tensor& x, int64_t count);

/// Of each of `count` groups.
Tensor channel_sum(const Tensor& x, int64_t count);
Tensor channel_mean(const Tensor& x, int64_t count);
/// Equal maxima share the gradient.
Tensor maxout(const Tensor& x, int64_t count);
/// The first half of the channels minus the second.
Tensor channel_diff(const Tensor& x);

/// `count` channels from the source's channel `from` on, and where they go.
struct ChannelRange {
  int64_t from = 0;
  int64_t to = 0;
  int64_t count = 0;
};
/// Each gives a copy of `target` with a range of its channels changed: to those of x, by adding
/// those of x, and to (1 - weight) * x + weight * z.
Tensor copy_channels(const Tensor& target, const Tensor& x, const ChannelRange& range);
Tensor add_channels(const Tensor& target, const Tensor& x, const ChannelRange& range);
Tensor lerp_channels(const Tensor& target, const Tensor& x, const Tensor& z, double weight,
                     const ChannelRange& range);

/// Between sRGB from 0 to 1 and CIELAB (D65) divided by 100. RGB comes out clamped.
Tensor rgb_to_lab(const Tensor& x);
Tensor lab_to_rgb(const Tensor& x);

}  // namespace convoy
