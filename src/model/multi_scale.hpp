// `eval --multi-scale`: a segmenter's probabilities, averaged over sizes and mirror images.
#pragma once

#include "model/model.hpp"
#include "nn/analysis/footprint.hpp"

namespace convoy::detail {

/// From pictures to logits, which with `Model::is_multi_scale` are those of that average.
TensorFunction pixel_logits_of(const Model& model, Device device);
/// How far that function sees.
Footprint footprint_of_logits(const Model& model);

}  // namespace convoy::detail
