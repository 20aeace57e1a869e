// ONNX files as models: what they take, and what their results mean.
#pragma once

#include "base/files.hpp"
#include "convoy/compile.hpp"
#include "model/open_model.hpp"

namespace convoy::detail {

/// A file that Convoy exported is the model that it came from.
Model load_onnx_model(const Readable& source, const Choices& chosen, Device device,
                      Warnings& warnings, Purpose purpose);

/// Of a file that Convoy exported, the model's own network; of any other, the whole graph.
Network load_onnx_network(const Path& path, Device device);

/// The graph as it stands, from all its inputs to all its outputs. Nothing if Convoy exported it.
Body load_foreign_graph(const Readable& source, Device device, bool bfloat16);

/// Writes the model with its normalization, its answer and its description, as docs/onnx-export.md
/// describes. Its network is on the CPU.
CONVOY_EXPORT void export_model(const Path& path, const Model& model, bool stores_float16);

}  // namespace convoy::detail
