// Whether the values that a format takes for classes are classes.
#pragma once

#include <string>
#include <vector>

#include "data/masks/format.hpp"
#include "data/samples.hpp"

namespace convoy::detail {

/// Throws if the masks number their objects, and warns of a value that is ignored though `ignore`
/// does not name it.
void check_mask_classes(const MaskFormat& format, const PictureSet& masks,
                        const std::vector<std::string>& ignore, Warnings& warnings);

}  // namespace convoy::detail
