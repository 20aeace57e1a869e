// What the inputs and outputs of a graph must be, for it to run as it stands.
#pragma once

#include "model/onnx/file.hpp"

namespace convoy::detail::onnx::importing {

/// Throws, by node, for types that Convoy does not compute with.
void require_runnable_types(const File& file);

/// An input that gives at most its type may have any shape.
void free_unread_shapes(File& file);

/// It leaves the first axis alone, which may count the samples of another batch.
void require_fit(const File& file, const Tensors& inputs);

}  // namespace convoy::detail::onnx::importing
