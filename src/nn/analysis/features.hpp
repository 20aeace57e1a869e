// The inner values of a stored network that are of use by themselves.
#pragma once

#include "nn/network.hpp"

namespace convoy::detail {

/// The network as far as one of its values, with only the tensors that this takes. They are shared.
Network network_up_to(const Network& network, const std::string& value);

/// The rest of it, from a value through which all that it knows of its input passes.
Network network_from(const Network& network, const std::string& value);

/// The last of the smallest such values.
std::string narrowest_value(Network& network, const TensorType& example, Device device);

/// To what its last linear layer takes, or to the mean of what its last convolution does. Throws if
/// it has neither.
Network embedding_network(const Network& network);

/// The last features that still tell where in the picture things are, and through which all that
/// the network knows of it passes; and then the last such of a finer grid. There may be fewer.
std::vector<std::string> last_feature_maps(Network& network, const TensorType& example,
                                           Device device);

}  // namespace convoy::detail
