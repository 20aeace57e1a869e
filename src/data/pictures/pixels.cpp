#include "data/pictures/pixels.hpp"

#include <algorithm>
#include <cstring>

#include "base/errors.hpp"

namespace convoy::detail {
namespace {

/// A picture with `channels` channels, whose levels are `level(source pixel, its index, channel)`.
template <class Level>
Tensor map_pixels(const Tensor& picture, int64_t channels, const Level& level) {
  Tensor result = blank_picture(picture.dtype(), channels, size_of(picture));
  const int64_t pixels = picture.dim(2) * picture.dim(3);
  const int64_t source_channels = picture.dim(1);
  visit_depth(picture.dtype(), [&]<class Pixel>(std::type_identity<Pixel>) {
    const Pixel* from = levels_of<Pixel>(picture).data();
    Pixel* to = levels_of<Pixel>(result).data();
    for (int64_t i = 0; i < pixels; ++i) {
      for (int64_t c = 0; c < channels; ++c) {
        *to++ = to_pixel<Pixel>(level(from + i * source_channels, i, c));
      }
    }
  });
  return result;
}

std::byte* bytes_in(const Tensor& picture) { return static_cast<std::byte*>(address_of(picture)); }

}  // namespace

Tensor blank_picture(DType depth, int64_t channels, Size2 size) {
  return allocate_tensor({depth, {1, channels, size[0], size[1]}}, Device::cpu());
}

Tensor view_of(const Tensor& tensor, int64_t first, const Shape& shape) {
  const std::shared_ptr<void> memory(data_of(tensor).memory,
                                     bytes_in(tensor) + first * bytes_of(tensor.dtype()));
  return tensor_with({{tensor.dtype(), shape}, Device::cpu(), memory});
}

Tensor picture_at(const Tensor& pictures, int64_t index) {
  const Shape shape{1, pictures.dim(1), pictures.dim(2), pictures.dim(3)};
  return view_of(pictures, index * shape[1] * shape[2] * shape[3], shape);
}

DType deeper(DType a, DType b) { return bytes_of(a) < bytes_of(b) ? b : a; }

Tensor with_depth(const Tensor& picture, DType depth) {
  if (picture.dtype() == depth) return picture;
  Tensor result = allocate_tensor(type_of(picture).with_dtype(depth), Device::cpu());
  visit_depth(picture.dtype(), [&]<class From>(std::type_identity<From>) {
    visit_depth(depth, [&]<class To>(std::type_identity<To>) {
      std::ranges::transform(
          levels_of<From>(picture), levels_of<To>(result).begin(), [](From level) {
            return to_pixel<To>(static_cast<float>(level) / white_of<From> * white_of<To>);
          });
    });
  });
  return result;
}

Tensor with_channels(const Tensor& picture, int64_t channels) {
  const int64_t present = picture.dim(1);
  if (present == channels) return picture;
  if (present == 1 && channels == 3) {
    return map_pixels(picture, 3, [](const auto* grey, int64_t, int64_t) { return *grey; });
  }
  if (present != 3 || channels != 1) fail("it has {} channels, and not {}", present, channels);
  return map_pixels(picture, 1,
                    [](const auto* rgb, int64_t, int64_t) { return luma(rgb[0], rgb[1], rgb[2]); });
}

Tensor channel_of(const Tensor& picture, int64_t channel) {
  return map_pixels(picture, 1,
                    [=](const auto* pixel, int64_t, int64_t) { return pixel[channel]; });
}

Tensor some_channels(const Tensor& picture, int64_t count, int64_t step) {
  if (count == picture.dim(1)) return picture;
  return map_pixels(picture, count,
                    [=](const auto* pixel, int64_t, int64_t c) { return pixel[c * step]; });
}

Tensor with_further_channel(const Tensor& picture, float level) {
  const int64_t present = picture.dim(1);
  return map_pixels(picture, present + 1, [=](const auto* pixel, int64_t, int64_t c) {
    return c < present ? pixel[c] : level;
  });
}

Tensor unpremultiplied(const Tensor& picture, const Tensor& alpha) {
  const void* opacities = address_of(alpha);
  return map_pixels(
      picture, picture.dim(1), [=]<class Pixel>(const Pixel* pixel, int64_t i, int64_t c) {
        const float opacity = static_cast<const Pixel*>(opacities)[i] / white_of<Pixel>;
        return pixel[c] / (opacity > 0 ? opacity : 1);
      });
}

Tensor laid_on_white(const Tensor& picture, const Tensor& alpha) {
  if (!alpha.defined()) return picture;
  const void* opacities = address_of(alpha);
  return map_pixels(
      picture, picture.dim(1), [=]<class Pixel>(const Pixel* pixel, int64_t i, int64_t c) {
        const float opacity = static_cast<const Pixel*>(opacities)[i] / white_of<Pixel>;
        return opacity * pixel[c] + (1 - opacity) * white_of<Pixel>;
      });
}

Tensor with_unit_white(const Tensor& picture, double white) {
  if (picture.dtype() != DType::f32 || white == 1) return picture;
  return map_pixels(picture, picture.dim(1),
                    [=](const auto* pixel, int64_t, int64_t c) { return pixel[c] / white; });
}

void cut_into(const Tensor& target, const Tensor& picture, Size2 corner) {
  const auto [height, width] = size_of(picture);
  const auto [rows, columns] = size_of(target);
  const int64_t pixel_bytes = picture.dim(1) * bytes_of(picture.dtype());
  const int64_t inside = std::clamp<int64_t>(width - corner[1], 0, columns);
  const std::byte* source = bytes_in(picture);
  std::byte* to = bytes_in(target);
  for (int64_t i = 0; i < rows; ++i) {
    const std::byte* row = source + std::min(corner[0] + i, height - 1) * width * pixel_bytes;
    to = std::copy_n(row + std::min(corner[1], width) * pixel_bytes, inside * pixel_bytes, to);
    for (int64_t j = inside; j < columns; ++j) {
      to = std::copy_n(row + (width - 1) * pixel_bytes, pixel_bytes, to);
    }
  }
}

Tensor cut_out(const Tensor& picture, const Region& region) {
  if (region.corner == Size2{0, 0} && region.size == size_of(picture)) return picture;
  Tensor piece = blank_picture(picture.dtype(), picture.dim(1), region.size);
  cut_into(piece, picture, region.corner);
  return piece;
}

void paste(const Tensor& picture, const Tensor& piece, Size2 corner, int64_t first_channel) {
  const auto [rows, columns] = size_of(piece);
  const int64_t width = picture.dim(3);
  const int64_t channels = picture.dim(1);
  const int64_t piece_channels = piece.dim(1);
  visit_depth(picture.dtype(), [&]<class Pixel>(std::type_identity<Pixel>) {
    const Pixel* from = levels_of<Pixel>(piece).data();
    Pixel* to = levels_of<Pixel>(picture).data() + first_channel;
    for (int64_t i = 0; i < rows; ++i) {
      Pixel* row = to + ((corner[0] + i) * width + corner[1]) * channels;
      if (piece_channels == channels) {
        std::copy_n(from + i * columns * channels, columns * channels, row);
        continue;
      }
      for (int64_t j = 0; j < columns; ++j) {
        for (int64_t c = 0; c < piece_channels; ++c) row[j * channels + c] = *from++;
      }
    }
  });
}

Tensor stack_pictures(const Tensors& pictures) {
  if (pictures.size() == 1) return pictures.front();
  TensorType type = type_of(pictures.front());
  for (const Tensor& picture : pictures) type.dtype = deeper(type.dtype, picture.dtype());
  const int64_t bytes = type.bytes();
  type.shape[0] = std::ssize(pictures);
  Tensor batch = allocate_tensor(type, Device::cpu());
  std::byte* to = bytes_in(batch);
  for (const Tensor& picture : pictures) {
    to = std::copy_n(bytes_in(with_depth(picture, type.dtype)), bytes, to);
  }
  return batch;
}

}  // namespace convoy::detail
