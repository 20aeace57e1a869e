// Values for a network from a safetensors file, under PyTorch's names.
#pragma once

#include "base/errors.hpp"
#include "base/files.hpp"
#include "nn/network.hpp"

namespace convoy::detail {

/// Null if there is none.
const nn::NamedTensor* tensor_called(const nn::NamedTensors& tensors, const std::string& name);

/// Leaves the tensors named in `kept` as they are, and throws if any other is not offered. Gives
/// the keys that the network has no use for.
std::vector<std::string> take_state(const std::string& origin, const nn::NamedTensors& offered,
                                    const Network& network, const std::vector<std::string>& kept);
void warn_of_unused(const std::string& origin, const std::vector<std::string>& unused,
                    Warnings& warnings);

/// The file must have each of the network's tensors but the head's, which keeps its values if the
/// file's are for other outputs. Adds a warning for that, and for tensors that it has no use for.
void load_weights(const Path& path, const Network& network, Warnings& warnings);

}  // namespace convoy::detail
