// Values for a network from a safetensors file, under PyTorch's names.
#pragma once

#include "base/files.hpp"
#include "model/open_model.hpp"

namespace convoy::detail {

/// The file must have each of the network's tensors but the head's, which keeps its values if the
/// file's are for other outputs. Adds a warning for that, and for tensors that it has no use for.
void load_weights(const Path& path, const Network& network, Warnings& warnings);

/// Whether it is no model of Convoy's, and has the keys of timm's and torchvision's ResNets.
bool holds_resnet_weights(const Readable& source);

enum class Head : bool { needed, optional };

/// A classifier of the depth that the keys show, unless `network` names one. It preprocesses as
/// timm's config.json beside the file says, or else as timm's ResNets do. Throws if that file or
/// the keys show another architecture. `chosen` is given where the model is to answer as the file
/// does, and must then replace any framing that Convoy lacks.
Model load_resnet(const Readable& source, const std::optional<std::string>& network, Head head,
                  Device device, Warnings& warnings, const Choices* chosen = nullptr);

}  // namespace convoy::detail
