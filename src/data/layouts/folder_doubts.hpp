// Signs that folders of pictures are a layout that Convoy does not read, and so no classes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "data/samples.hpp"

namespace convoy::detail {

/// What the folders seem to be instead, and how to arrange them if they are. Nothing if there is no
/// such sign, or the samples are not pictures that were found by listing the folder `data`.
CONVOY_EXPORT std::optional<std::string> doubt_about_folders(const Samples& samples,
                                                             const Path& data);

/// What settles such a doubt.
inline constexpr std::string_view if_folders_are_classes =
    "if the folders' names are the classes, give --task classify";

/// Only the doubts that matter to a task that takes any pictures: that some are others' targets.
std::optional<std::string> doubt_about_pictures(const Samples& samples, const Path& data);

// Files beside pictures that may hold their targets: annotations, tables and lists.

/// One of the files that gives boxes, outlines or points: for a picture of its stem, or for many.
std::optional<Path> find_annotations(const std::vector<Path>& files, const PictureSet& pictures);

/// Why one of the files, and not the samples' labels, may be what there is to learn: it lists the
/// pictures with other answers, or it is data of its own.
std::optional<std::string> find_rival_table(const std::vector<Path>& files, const Samples& samples);

}  // namespace convoy::detail
