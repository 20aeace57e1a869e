// Picture files, told apart by their contents.
#pragma once

#include <string_view>

#include "convoy/tensor.hpp"
#include "data/files.hpp"

namespace convoy::detail {

/// Gives [1, C, H, W] on the CPU, grey or RGB, in u8 or u16 as the file has it. Alpha is dropped.
Tensor read_picture(const Path& path);

/// Each throws an Error with the cause.
Tensor decode_png(std::string_view bytes);
Tensor decode_jpeg(std::string_view bytes);

/// From u8[1, C, H, W] on the CPU, grey or RGB.
std::string encode_png(const Tensor& picture);

/// For the decoders: room for a picture, unless its header asks for more than any real one has.
Tensor allocate_picture(DType dtype, int64_t channels, int64_t height, int64_t width);

}  // namespace convoy::detail
