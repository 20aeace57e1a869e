#include "ops/spatial.hpp"

#include "convoy/ops.hpp"
#include "ops/checks.hpp"

namespace convoy {
namespace detail {

TensorType Pad::infer(const TensorType& x) const {
  require_pictures(x);
  constexpr int64_t most = 1 << 24;
  Shape shape = x.shape;
  for (const int axis : {0, 1}) {
    const auto [least, largest] = std::minmax(before[axis], after[axis]);
    if (least > -most && largest < most) shape[2 + axis] += before[axis] + after[axis];
    if (least <= -x.dim(2 + axis) || largest >= most || shape[2 + axis] < 1) {
      fail<ShapeError>("{} cannot take {} pixels on one side and {} on the other", x, before[axis],
                       after[axis]);
    }
  }
  return {x.dtype, shape};
}

void Pad::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, apply_op(PadGrad{*this}, dy));
}

TensorType PadGrad::infer(const TensorType& dy) const {
  return {
      dy.dtype,
      {dy.dim(0), dy.dim(1), dy.dim(2) - before[0] - after[0], dy.dim(3) - before[1] - after[1]}};
}

TensorType PixelShuffle::infer(const TensorType& x) const {
  require_pictures(x);
  Window{}.validate(factor);
  const int64_t block = factor[0] * factor[1];
  if (x.dim(1) % block != 0) {
    fail<ShapeError>("the channels of {} do not form {}x{} blocks", x, factor[0], factor[1]);
  }
  return {x.dtype, {x.dim(0), x.dim(1) / block, x.dim(2) * factor[0], x.dim(3) * factor[1]}};
}

void PixelShuffle::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, apply_op(PixelUnshuffle{*this}, dy));
}

TensorType PixelUnshuffle::infer(const TensorType& x) const {
  require_pictures(x);
  Window{}.validate(factor);
  if (x.dim(2) % factor[0] != 0 || x.dim(3) % factor[1] != 0) {
    fail<ShapeError>("{}x{} blocks do not tile the pictures of {}", factor[0], factor[1], x);
  }
  return {x.dtype,
          {x.dim(0), x.dim(1) * factor[0] * factor[1], x.dim(2) / factor[0], x.dim(3) / factor[1]}};
}

void PixelUnshuffle::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, apply_op(PixelShuffle{*this}, dy));
}

}  // namespace detail

using namespace detail;

Tensor pad2d(const Tensor& x, const Padding& padding, Border border) {
  return apply_op(Pad{{{padding.top, padding.left}, {padding.bottom, padding.right}, border}}, x);
}

Tensor zero_pad2d(const Tensor& x, int64_t pixels) { return pad2d(x, pixels); }

Tensor trim2d(const Tensor& x, int64_t pixels) {
  if (x.rank() != 4 || pixels < 0 || pixels > (std::min(x.dim(2), x.dim(3)) - 1) / 2) {
    refuse("trim2d", "{} cannot lose {} pixels on each side", type_of(x), pixels);
  }
  return pad2d(x, -pixels);
}

Tensor crop2d(const Tensor& x, Pair corner, Pair size) {
  const auto fits = [&](int axis) {
    return corner[axis] >= 0 && size[axis] >= 1 && size[axis] <= x.dim(2 + axis) - corner[axis];
  };
  if (x.rank() != 4 || !fits(0) || !fits(1)) {
    refuse("crop2d", "{} has no {}x{} window at {}, {}", type_of(x), size[0], size[1], corner[0],
           corner[1]);
  }
  return slice(slice(x, 2, corner[0], corner[0] + size[0]), 3, corner[1], corner[1] + size[1]);
}

Tensor pixel_shuffle(const Tensor& x, Pair factor, ChannelOrder order) {
  return apply_op(PixelShuffle{{factor, order}}, x);
}

Tensor pixel_unshuffle(const Tensor& x, Pair factor, ChannelOrder order) {
  return apply_op(PixelUnshuffle{{factor, order}}, x);
}

}  // namespace convoy
