// Tells the layouts apart.
#pragma once

#include "data/readers/part_reader.hpp"

namespace convoy::detail {

/// A reader for each part of a folder or a file, in the order of the parts; none if it holds no
/// data. At most one names no part, and then none is `train`. Throws if two things claim one part.
PartReaders find_parts(const Path& path, const TextChoices& text);

}  // namespace convoy::detail
