// Files beside pictures that may hold their targets: annotations, tables and lists.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/samples.hpp"

namespace convoy::detail {

/// One of the files that gives boxes, outlines or points: for a picture of its stem, or for many.
std::optional<Path> find_annotations(const std::vector<Path>& files, const PictureSet& pictures);

/// Why one of the files, and not the samples' labels, may be what there is to learn: it lists the
/// pictures with other answers, or it is data of its own.
std::optional<std::string> find_rival_table(const std::vector<Path>& files, const Samples& samples);

}  // namespace convoy::detail
