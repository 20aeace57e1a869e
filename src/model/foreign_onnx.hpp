// ONNX files that Convoy did not export say neither what they take nor what their results mean.
#pragma once

#include "model/overrides.hpp"
#include "onnx/file.hpp"

namespace convoy::detail {

/// It takes pictures from 0 to 1, and has the task that its result suggests, unless the overrides
/// give one. It adds a warning for each guess that may well be wrong.
Model model_of_foreign(onnx::File file, const ModelOverrides& overrides, Device device,
                       Warnings& warnings);

/// The whole graph, whatever it takes.
Network network_of_foreign(const onnx::File& file, Device device);

}  // namespace convoy::detail
