// Operators on the rows and columns of pictures [N, C, H, W].
#pragma once

#include "convoy/ops/geometry.hpp"
#include "convoy/tensor.hpp"

namespace CONVOY_EXPORT convoy {

struct PoolOptions {
  /// 0 is the size of the window.
  Pair stride = 0;
  Pair padding = 0;
  /// Whether a last window that overhangs the picture counts.
  bool ceil_mode = false;
  /// Whether an average counts the padding's zeros.
  bool count_padding = true;
};
/// The first of equal maxima wins, and NaN beats every number.
Tensor max_pool2d(const Tensor& x, Pair window, const PoolOptions& options = {});
Tensor avg_pool2d(const Tensor& x, Pair window, const PoolOptions& options = {});

struct Maxima {
  Tensor values;
  /// i64: row * W + column.
  Tensor indices;
};
Maxima max_pool2d_with_indices(const Tensor& x, Pair window, const PoolOptions& options = {});
/// Each value at its index, in zeros as high and wide as `like`.
Tensor max_unpool2d(const Tensor& values, const Tensor& indices, const Tensor& like);

/// Pooling to a given size, over whatever windows that takes.
Tensor adaptive_avg_pool2d(const Tensor& x, Pair size);
Tensor adaptive_max_pool2d(const Tensor& x, Pair size);
/// To [N, C, 1, 1].
Tensor global_avg_pool2d(const Tensor& x);
Tensor global_max_pool2d(const Tensor& x);

/// Negative padding removes pixels.
Tensor pad2d(const Tensor& x, const Padding& padding, Border border = Border::zeros);
Tensor zero_pad2d(const Tensor& x, int64_t pixels);
Tensor trim2d(const Tensor& x, int64_t pixels);
Tensor crop2d(const Tensor& x, Pair corner, Pair size);

/// Both work on each channel, with circular borders.
Tensor blur3x3(const Tensor& x);
Tensor median3x3(const Tensor& x);

/// Where the channels of a block of pixels lie: ONNX's names.
enum class ChannelOrder : uint8_t {
  crd,  ///< Channel, row, column, as in PyTorch.
  dcr,  ///< Row, column, channel, as in tewel and TensorFlow.
};
/// Trades channels for blocks of `factor` pixels, and back.
Tensor pixel_shuffle(const Tensor& x, Pair factor, ChannelOrder order);
Tensor pixel_unshuffle(const Tensor& x, Pair factor, ChannelOrder order);

enum class Interpolation : uint8_t { nearest, bilinear, bicubic };
struct ResizeOptions {
  Interpolation mode = Interpolation::bilinear;
  /// Widens the filter when shrinking. It has no effect on `nearest`.
  bool antialias = false;
};
/// As PyTorch's interpolate, with corners not aligned.
Tensor resize(const Tensor& x, Pair size, const ResizeOptions& options = {});
/// The same by a factor, with sizes rounded down.
Tensor rescale(const Tensor& x, double factor, const ResizeOptions& options = {});

}  // namespace convoy
