#pragma once

#include "tasks/metrics/scorer.hpp"

namespace convoy::detail {

/// Counts each pixel's class against its mask's, tile by tile.
std::unique_ptr<Scorer> make_mask_scorer(const Model& model, Device device, Examples* examples);

}  // namespace convoy::detail
