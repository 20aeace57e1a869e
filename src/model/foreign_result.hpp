// Brings the result of a graph from elsewhere to Convoy's forms: a row, or a picture with its
// channels second, for each sample.
#pragma once

#include "model/model.hpp"

namespace convoy::detail {

/// Has the model's network end in `last`.
void append_to_network(Model& model, Device device, const TensorFunction& last);

/// For a graph of one sample, which may have squeezed its batch axis away.
void restore_batch_axis(Model& model, Device device);

/// Gives the result's shape for two samples. A picture of one pixel becomes a row. Where nothing
/// else shows the order of a picture's axes, it is that of the graph's input.
Shape settle_result(Model& model, bool takes_channels_last, Device device);

/// Has a segmenter give scores for each pixel of any picture. One that takes only the size that its
/// file declares gets pictures stretched to that. Its scores, and those that are coarser than the
/// picture by a stride, are resized to the picture. Warns of either.
void score_each_pixel(Model& model, bool is_size_declared, Device device, Warnings& warnings);

}  // namespace convoy::detail
