// What the heads share.
#pragma once

#include "zoo/backbone.hpp"

namespace convoy::detail {

/// A convolution that keeps the size, with batch norm and an activation.
inline nn::Sequential normalized_conv(int64_t channels, int64_t kernel, int64_t dilation = 1) {
  return nn::Sequential(
      nn::Conv2d(channels, kernel, {.padding = kernel / 2 * dilation, .dilation = dilation},
                 {.bias = false}),
      nn::BatchNorm(), silu);
}

// The heads of PyTorch-Encoding. All but the last take a backbone that is dilated.
void attach_fcn(Backbone& backbone, int64_t outputs);
void attach_psp(Backbone& backbone, int64_t outputs);
void attach_deeplab(Backbone& backbone, int64_t outputs);
void attach_encnet(Backbone& backbone, int64_t outputs);
void attach_encoding(Backbone& backbone, int64_t outputs);

}  // namespace convoy::detail
