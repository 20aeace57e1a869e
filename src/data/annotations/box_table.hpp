// Tables with a row for each box.
#pragma once

#include <functional>

#include "data/annotations/formats.hpp"
#include "data/layouts/choices.hpp"

namespace convoy::detail {

/// Whether one of its first rows is a header with the columns of a box, or a picture with one.
bool begins_like_box_table(std::string_view text);

/// The upright size of the picture of that name, or zero.
using SizeOfPicture = std::function<Size2(const std::string& name)>;

/// Nothing if no column names pictures. Throws, with the file's name, where the table leaves open
/// what its numbers mean. --target names the column of classes.
BoxedPictures read_box_table(const Path& file, const LayoutChoices& choices,
                             const SizeOfPicture& size_of_picture);

}  // namespace convoy::detail
