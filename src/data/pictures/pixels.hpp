// Pictures [1, C, H, W] on the host, in u8, u16 or f32. Unlike operators, these functions start no
// threads, so those that decode may call them. One that has nothing to do returns its argument.
#pragma once

#include "graph/pixel.hpp"
#include "graph/tensor_data.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

struct Region {
  Size2 corner{0, 0};
  Size2 size{0, 0};

  [[nodiscard]] Region scaled(int64_t factor) const {
    return {{corner[0] * factor, corner[1] * factor}, {size[0] * factor, size[1] * factor}};
  }
};

inline Size2 size_of(const Tensor& pictures) { return {pictures.dim(2), pictures.dim(3)}; }

template <class Pixel>
std::span<Pixel> levels_of(const Tensor& pictures) {
  return {static_cast<Pixel*>(address_of(pictures)), static_cast<size_t>(pictures.size())};
}

/// Uninitialized.
Tensor blank_picture(DType depth, int64_t channels, Size2 size);
/// The memory of `tensor` from one element on, as a tensor of another shape.
Tensor view_of(const Tensor& tensor, int64_t first, const Shape& shape);
/// One picture of a batch, sharing its memory.
Tensor picture_at(const Tensor& pictures, int64_t index);

/// The type that loses nothing of either.
DType deeper(DType a, DType b);
/// The same brightness in another type. White is 1 in f32.
Tensor with_depth(const Tensor& picture, DType depth);
/// Repeats grey, or turns colour into grey. Throws for any other change.
Tensor with_channels(const Tensor& picture, int64_t channels);
Tensor channel_of(const Tensor& picture, int64_t channel);
/// `count` of its channels, `step` apart from the first on.
Tensor some_channels(const Tensor& picture, int64_t count, int64_t step = 1);
/// With a last channel that is `level` everywhere.
Tensor with_further_channel(const Tensor& picture, float level);
/// From colours that have been multiplied by their alpha.
Tensor unpremultiplied(const Tensor& picture, const Tensor& alpha);
/// As it looks on a white page.
CONVOY_EXPORT Tensor laid_on_white(const Tensor& picture, const Tensor& alpha);
/// An f32 picture divided by `white`; any other as it is.
Tensor with_unit_white(const Tensor& picture, double white);

/// Fills `target` with the part of `picture` that starts at `corner`. Beyond the picture's bottom
/// and right, its edge repeats.
void cut_into(const Tensor& target, const Tensor& picture, Size2 corner);
Tensor cut_out(const Tensor& picture, const Region& region);
/// Lays `piece` on `picture`, from `corner` and from its channel `first_channel` on.
void paste(const Tensor& picture, const Tensor& piece, Size2 corner, int64_t first_channel = 0);
/// Joins pictures of one shape into a batch, in the deepest of their types.
Tensor stack_pictures(const Tensors& pictures);

}  // namespace convoy::detail
