// From a model, or a network alone, to ONNX. docs/onnx-export.md describes the file.
#pragma once

#include "data/files.hpp"
#include "model/model.hpp"
#include "model/onnx/file.hpp"

namespace convoy::detail::onnx {

/// With its normalization, the step from its network's result to an answer, and its description.
void export_model(const Path& path, const Model& model);

/// With nothing around it. The input is like `example`, except that its batch, height and width
/// are free where the network allows that.
File export_network(Network& network, const TensorType& example);

}  // namespace convoy::detail::onnx
