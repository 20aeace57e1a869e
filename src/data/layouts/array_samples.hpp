// What the shapes and values of arrays say: pictures or a table; labels, numbers or masks.
#pragma once

#include "data/layouts/npy.hpp"
#include "data/samples.hpp"

namespace convoy::detail {

/// Pictures from three or four axes, and a table from one or two.
Samples samples_of(NpyArray inputs, std::optional<PixelLevels> levels = {});

/// `are_named_masks` settles what pictures as targets are; without it their values do.
void add_targets(Samples& samples, NpyArray targets, const ReadOptions& options,
                 bool are_named_masks);

}  // namespace convoy::detail
