#pragma once

#include "convoy/compile.hpp"
#include "model/onnx/file.hpp"

namespace convoy::detail::onnx {

/// A graph as it stands, as a function from all its inputs to all its outputs. Threads may call it
/// at the same time. Throws for operators and types that are not supported.
Body compile_graph(File file, Device device, bool bfloat16);

}  // namespace convoy::detail::onnx
