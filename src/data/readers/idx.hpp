// MNIST's IDX files of unsigned bytes, gzipped or not.
#pragma once

#include <vector>

#include "convoy/tensor.hpp"
#include "data/files.hpp"

namespace convoy::detail {

/// Whether the file begins as an IDX file of pictures does.
bool holds_idx_pictures(const Path& path);

/// [N, H, W] or [N, H, W, C] in the file; u8[N, C, H, W] on the CPU.
Tensor read_idx_pictures(const Path& path);
std::vector<int64_t> read_idx_labels(const Path& path);

}  // namespace convoy::detail
