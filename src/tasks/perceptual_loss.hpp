#pragma once

#include "model/pretrained.hpp"
#include "tasks/losses.hpp"

namespace convoy::detail {

/// How far apart a backbone's features at the strides 4 and 8 are, as a share of the targets' own
/// (Johnson et al., 2016). It takes grey or RGB pictures whose white is 1.
LossFunction perceptual_loss(const Pretrained& pretrained, Device device);

}  // namespace convoy::detail
