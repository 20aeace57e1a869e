// Signs that folders of pictures are a layout that Convoy does not read, and so no classes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/samples.hpp"

namespace convoy::detail {

/// What the folders seem to be instead, and how to arrange them if they are. Nothing if there is no
/// such sign, or the samples are not pictures that were found by listing the folder `data`.
std::optional<std::string> doubt_about_folders(const Samples& samples, const Path& data);

/// What settles such a doubt.
inline constexpr std::string_view if_folders_are_classes =
    "if the folders' names are the classes, give --task classify";

/// Only the doubts that matter to a task that takes any pictures: that some are others' targets.
std::optional<std::string> doubt_about_pictures(const Samples& samples, const Path& data);

}  // namespace convoy::detail
