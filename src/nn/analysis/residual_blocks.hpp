// Finds the residual blocks of a stored network, whatever made it.
#pragma once

#include "nn/network.hpp"

namespace convoy::detail {

/// The sums that add a value to what layers have made of it, in their order. A block has a
/// convolution or a matrix product, holds no other block, and does not begin at the input.
std::vector<Network::Branch> residual_branches(const Network& network);

}  // namespace convoy::detail
