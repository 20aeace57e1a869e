// MNIST's IDX files of unsigned bytes, gzipped or not.
#pragma once

#include "convoy/tensor.hpp"
#include "data/readers/folder.hpp"
#include "data/readers/part_reader.hpp"

namespace convoy::detail {

/// Whether the file begins as an IDX file of pictures does.
bool holds_idx_pictures(const Path& path);
/// [N, H, W] or [N, H, W, C] in the file; u8[N, C, H, W] on the CPU.
Tensor read_idx_pictures(const Path& path);

/// Files whose names differ only in "images" and "labels". Throws if one lacks its partner.
PartReaders find_idx_files(const Folder& folder);
/// The pair that a file of pictures belongs to, if it is named as one.
PartReaders find_idx_files_of(const Path& pictures);

}  // namespace convoy::detail
