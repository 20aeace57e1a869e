// ONNX files as models: what they take, and what their results mean.
#pragma once

#include "data/files.hpp"
#include "model/onnx/file.hpp"
#include "model/overrides.hpp"

namespace convoy::detail {

bool is_own_export(const onnx::File& file);

/// A file that Convoy exported is the model that it came from.
Model load_onnx_model(const Readable& source, const ModelOverrides& overrides, Device device,
                      Warnings& warnings);

/// Of a file that Convoy exported, the model's own network; of any other, the whole graph.
Network load_onnx_network(const Path& path, Device device);

}  // namespace convoy::detail
