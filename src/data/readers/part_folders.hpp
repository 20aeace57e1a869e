#pragma once

#include <vector>

#include "data/readers/folder.hpp"
#include "data/readers/names.hpp"

namespace convoy::detail {

struct PartFolder {
  Part part;
  Path path;
};

/// The subfolders that are parts: `train` and `val`, or `seg_train` and `seg_test`. A class that
/// happens to be called `train`, `valid` or `test_tube` is none.
std::vector<PartFolder> find_part_folders(const Folder& folder);

}  // namespace convoy::detail
