// The part of an exported graph that is the network.
#pragma once

#include "nn/network.hpp"
#include "onnx/export/rules.hpp"

namespace convoy::detail::onnx::exporting {

/// Writes the nodes from `normalized`, which is like `example`, to `raw_output`.
void write_network(GraphBuilder& graph, const Network& network, const TensorType& example);

/// Traces `stage` on tensors of the graph, writes its nodes under `layer`, and gives its result.
Name write_traced(GraphBuilder& graph, const std::string& layer,
                  const std::function<Tensor(const Tensors&)>& stage, const Operands& inputs);

/// The type of the result when one axis of the input is twice as long, if the network takes that.
std::optional<TensorType> result_when_doubled(Network& network, TensorType example, int axis);

/// The example's sizes, with a name in place of each for which `is_free(axis)`.
std::vector<Dimension> input_dimensions(const TensorType& example,
                                        const std::function<bool(int)>& is_free);

}  // namespace convoy::detail::onnx::exporting
