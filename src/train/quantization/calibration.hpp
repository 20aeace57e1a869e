// What quantizing learns from samples.
#pragma once

#include "data/samples.hpp"
#include "model/model.hpp"
#include "train/quantization/editing.hpp"

namespace convoy::detail {

/// Batches of what the model's network is given when a few hundred of the samples are scored. Of a
/// dense task's large pictures, only pieces are kept.
Tensors calibration_batches(const Model& model, const Samples& samples);

/// Fewer samples are likely to miss a part of some value's range.
inline constexpr int64_t enough_to_calibrate = 32;

/// Chooses the levels of each layer's input, and measures what its means then lose. If the batches
/// are of few samples, the levels reach beyond what those show.
void calibrate(Network& network, const Tensors& batches, int64_t samples,
               std::span<QuantizedLayer> layers);

/// Puts last the layers whose rounding alone changes the network's output most.
void sort_by_harm(Network& network, const Tensors& batches, std::vector<QuantizedLayer>& layers);

}  // namespace convoy::detail
