// From a model to ONNX. docs/onnx-export.md describes the file.
#pragma once

#include "base/files.hpp"
#include "model/model.hpp"
#include "onnx/file.hpp"

namespace convoy::detail::onnx {

/// With its normalization, the step from its network's result to an answer, and its description.
CONVOY_EXPORT void export_model(const Path& path, const Model& model);

}  // namespace convoy::detail::onnx
