// The end of a stored network: its head, which is the last linear layer or convolution, and what
// follows that.
#pragma once

#include "nn/network.hpp"

namespace convoy::detail {

/// The names of the head's weight and of its bias, if it has one. None if there is no head.
std::vector<std::string> head_of(const Network& network);

/// The axis of the head's weight that counts its outputs: 1 for a transposed convolution, else 0.
size_t output_axis_of_head(const Network& network);

/// Gives the head new values for this many outputs, and drops the activations and the other
/// arithmetic after it. Pooling, resizing and other branches stay.
void replace_head(Network& network, int64_t outputs);

/// What turns the result into probabilities, with at most a rearrangement after it.
enum class FinalActivation : uint8_t { none, softmax, sigmoid };
FinalActivation final_activation_of(const Network& network);
void drop_final_activation(Network& network);

}  // namespace convoy::detail
