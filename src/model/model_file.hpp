// Models as files. docs/formats.md describes them.
#pragma once

#include "data/files.hpp"
#include "model/model.hpp"

namespace convoy::detail {

inline constexpr int model_format_version = 1;

using Metadata = std::map<std::string, std::string>;
/// Everything but the network, as model files and exported ones keep it.
Metadata describe_model(const Model& model);
Model model_described_by(const Metadata& metadata);

void save_model(const Path& path, const Model& model);
/// Its network is on `device`, in evaluation mode.
Model load_model(const Path& path, Device device);

/// A network alone, with no task. `load_network` also takes the network out of any model.
void save_network(const Path& path, const Network& network);
Network load_network(const Path& path, Device device);

}  // namespace convoy::detail
