// Models as files. docs/formats.md describes them.
#pragma once

#include "base/files.hpp"
#include "model/model.hpp"
#include "model/safetensors.hpp"

namespace convoy::detail {

inline constexpr int model_format_version = 2;

using Metadata = std::map<std::string, std::string>;
/// Everything but the network, as model files and exported ones keep it.
Metadata describe_model(const Model& model);
Model model_described_by(const Metadata& metadata);

/// A checkpoint is a model's file with more tensors, whose names begin with this.
inline constexpr std::string_view run_prefix = "run/";

TensorFile file_of(const Model& model);
/// Its network shares the file's tensors, which are on `device`, and is in evaluation mode.
Model model_of(const TensorFile& file, Device device);

CONVOY_EXPORT void save_model(const Path& path, const Model& model);
/// It also takes a checkpoint.
Model load_model(const Readable& source, Device device);

/// A network alone, with no task. `load_network` also takes the network out of any model.
void save_network(const Path& path, const Network& network);
Network load_network(const Path& path, Device device);

}  // namespace convoy::detail
