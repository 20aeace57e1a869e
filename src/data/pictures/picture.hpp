// Picture files: JPEG, PNG, WebP, TIFF, BMP and PNM, told apart by their contents.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "convoy/tensor.hpp"
#include "data/files.hpp"

namespace convoy::detail {

using Palette = std::vector<std::array<uint8_t, 3>>;

/// An upright picture, on the CPU.
struct Picture {
  /// [1, C, H, W], grey or RGB, in u8 or u16 as the file has it. Only arrays give other channel
  /// counts, or f32.
  Tensor pixels;
  /// [1, 1, H, W] in the pixels' type, not premultiplied; undefined if the file has none.
  Tensor alpha = {};
  /// The ICC profile of the pixels, or nothing.
  std::string colour_profile = {};
  /// For a file with a palette: its colours, and u8[1, 1, H, W] of places in it.
  Palette palette = {};
  Tensor indices = {};
  /// Whether its compression has changed the pixels, as no mask can bear.
  bool is_lossy = false;
};

/// Whether the file begins as a picture does.
bool holds_picture(const Path& path);
/// By its suffix, in either case.
bool is_named_like_a_picture(const Path& path);

/// Throws an Error that names the file and the cause. Any number of threads may call it.
Picture read_picture(const Path& path);

/// In the format that the suffix names: PNG, JPEG, WebP or TIFF. The file appears whole or not at
/// all. With `indices`, the pixels may be undefined.
void write_picture(const Path& path, const Picture& picture);
/// Whatever the suffix.
void write_picture_as_png(const Path& path, const Picture& picture);
/// Whether one of those two wrote the file, and it has not changed since.
bool holds_own_picture(const Path& path);
/// Whether `write_picture` knows the suffix.
bool can_write_picture(const Path& path);
bool writes_with_loss(const Path& path);
std::string encode_png(const Picture& picture);

}  // namespace convoy::detail
