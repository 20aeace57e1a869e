// Models from any file that holds one: Convoy's own, ONNX, or a ResNet's weights.
#pragma once

#include "base/files.hpp"
#include "model/overrides.hpp"

namespace convoy::detail {

/// Its network is on `device`, in evaluation mode. It adds a warning for each guess.
CONVOY_EXPORT Model open_model(const Readable& source, const ModelOverrides& overrides,
                               Device device, Warnings& warnings);

/// The network alone. It need not have a task.
Network open_network(const Path& path, Device device);

bool is_named_like_onnx(const Path& path);
/// By their name or their first bytes.
bool looks_like_onnx(const Readable& source);
CONVOY_EXPORT bool looks_like_a_model(const Path& path);

}  // namespace convoy::detail
