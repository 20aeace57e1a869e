// `images` with `masks`, and `input` with `target`: pictures paired by their stems.
#pragma once

#include "data/readers/folder.hpp"
#include "data/readers/part_reader.hpp"

namespace convoy::detail {

/// The two folders may hold the pictures, or a folder for each part.
PartReaders find_paired_folders(const Folder& folder);

}  // namespace convoy::detail
