// Which arrays of an .npz archive, or which .npy files, are the inputs and targets of which part.
#pragma once

#include "data/readers/part_reader.hpp"

namespace convoy::detail {

/// By its suffix, in either case.
inline bool is_named_npy(const Path& path) { return has_suffix(path, ".npy"); }
inline bool is_named_npz(const Path& path) { return has_suffix(path, ".npz"); }

/// Throws if no array's name says that it holds the inputs.
PartReaders find_npz_parts(const Path& archive);
/// Among those of the files that are .npy files.
PartReaders find_npy_files(const std::vector<Path>& files);
/// One file of inputs, with the targets that lie beside it under the matching name.
PartReader find_npy_files_of(const Path& inputs);

}  // namespace convoy::detail
