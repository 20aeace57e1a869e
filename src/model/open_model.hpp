// Models from any file that holds one: Convoy's own, ONNX, or a backbone's weights.
#pragma once

#include "base/files.hpp"
#include "model/model.hpp"
#include "model/weights_cache.hpp"

namespace convoy::detail {

/// A model that is only trained further need not give right answers yet.
enum class Purpose : bool { answering, training };

/// `chosen` says what the file does not, or replaces what it says. The network is on `device`, in
/// evaluation mode. Adds a warning for each guess.
CONVOY_EXPORT Model open_model(const Readable& source, const Choices& chosen, Device device,
                               Warnings& warnings, Purpose purpose = Purpose::answering);

/// The same, and the name of pretrained weights gives their classifier, which may be downloaded.
CONVOY_EXPORT Model open_model_or_name(const Path& given, const Choices& chosen, Device device,
                                       const DownloadListener& listener, Warnings& warnings);

/// The network alone. It need not have a task.
Network open_network(const Path& path, Device device);

/// Applies the choices of size, framing and normalization. Throws a UsageError for one that does
/// not suit the model.
void apply_input_choices(const Choices& chosen, Model& model);

bool is_named_like_onnx(const Path& path);
/// By their name or their first bytes.
bool looks_like_onnx(const Readable& source);
CONVOY_EXPORT bool looks_like_a_model(const Path& path);

}  // namespace convoy::detail
