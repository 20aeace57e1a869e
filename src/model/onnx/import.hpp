// From an ONNX file to a network.
#pragma once

#include "data/files.hpp"
#include "model/onnx/file.hpp"
#include "nn/network.hpp"

namespace convoy::detail::onnx {

/// With its external data. Its errors name the file.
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

}  // namespace convoy::detail::onnx
