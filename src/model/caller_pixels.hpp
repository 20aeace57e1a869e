// Pictures as a program that calls the library holds them.
#pragma once

#include "convoy/model.hpp"
#include "data/pictures/picture.hpp"

namespace convoy::detail {

/// A copy. Throws a UsageError for a description that no memory could fit.
Picture picture_of(const Pixels& pixels);

/// [H, W, C], with any alpha as the last channel.
Tensor interleaved(const Picture& picture);

}  // namespace convoy::detail
