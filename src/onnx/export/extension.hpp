// The nodes that let an exported network of pictures take any size, as prediction does.
#pragma once

#include "nn/network.hpp"
#include "onnx/export/rules.hpp"

namespace convoy::detail::onnx::exporting {

/// Repeats the bottom or right edge of `pictures` where the network cannot take that side, up to
/// the next multiple of its strides. The network makes `example` `scale` times as large. Gives
/// `pictures` itself if no size needs that.
Name write_extension(GraphBuilder& graph, const Name& pictures, Network& network,
                     const TensorType& example, int64_t scale);

/// Cuts from a result what the extension of `pictures` has added to it.
Name write_trimming(GraphBuilder& graph, const Name& result, const Name& pictures, int64_t scale);

}  // namespace convoy::detail::onnx::exporting
