// From an ONNX file to a network, or to a function that runs the whole graph.
#pragma once

#include "base/files.hpp"
#include "convoy/compile.hpp"
#include "nn/network.hpp"
#include "onnx/file.hpp"

namespace convoy::detail::onnx {

// From an ONNX file to a network.

/// With its external data. Its errors name the file. The initializers' bytes stay in the source.
File read_onnx(const Readable& source);

/// The part of a graph between two of its tensors.
struct Ends {
  std::string input;
  std::string output;
};

/// The network takes any batch, whatever the file declares, and any picture size that its operators
/// allow. `example` is an input that suits it, with the batch that the file declares, if it does.
/// Throws with every operator that is not supported, by name and node.
Network import_network(const File& file, const Ends& ends, const TensorType& example,
                       Device device);

/// Has the network take one sample at a time, unless its structure shows that they stay apart.
/// `import_network` does this for a file that declares a batch of 1.
void isolate_samples_that_could_mix(Network& network, TensorType example, Device device);

/// A graph as it stands, as a function from all its inputs to all its outputs. Threads may call it
/// at the same time. Throws for operators and types that are not supported.
Body compile_graph(File file, Device device, bool bfloat16);

}  // namespace convoy::detail::onnx
