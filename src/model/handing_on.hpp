// What a file that goes to other people must not tell of its maker.
#pragma once

#include "model/model.hpp"

namespace convoy::detail {

/// As it is if it stays below the working folder, and otherwise the file's name alone.
Path portable_path(const Path& path);

/// With portable paths in its recipe, and without format 1's checksums of rows, which can be
/// guessed.
CONVOY_EXPORT Model fit_to_hand_on(Model model);

}  // namespace convoy::detail
