// The passes from graph to graph, in the order in which a plan applies them. Each keeps the graph's
// inputs and outputs, and changes no result beyond rounding.
#pragma once

#include "graph/backend.hpp"
#include "graph/graph.hpp"

namespace convoy::detail {

/// Drops the nodes that neither an output nor a write to state depends on.
Graph remove_dead_nodes(const Graph& graph);

/// Turns global average pooling, which is stored as a resampling of each axis, into one mean.
Graph average_planes_at_once(const Graph& graph);

/// Joins the two axes of any other resizing, and of its gradient.
Graph resample_planes_at_once(const Graph& graph);

/// Narrows the operands of convolutions and products to bfloat16, and lets that type flow on
/// through the operators that follow their data.
Graph lower_precision(const Graph& graph);

/// Leaves kernels only dense operands in the native layout. Permutes, reshapes and broadcasts
/// become views, which are copied only for a kernel that cannot work in their order. Borrowed
/// memory is copied.
Graph settle_layouts(const Graph& graph);

/// Puts each product whose weights are packed into a Pipeline, with the layers around it.
Graph fuse_pipelines(const Graph& graph);

/// Turns each series of concatenations, slices and shuffles of channels into one pass.
Graph gather_channels(const Graph& graph, const Fusions& fusions);

/// Trains a convolution with a stride over few channels as one without, over the input's phases.
/// It leaves alone those whose result has fewer than `least_elements`.
Graph convolve_phases(const Graph& graph, int64_t least_elements = 1 << 24);

/// Takes the batch norm of a widening 1x1 convolution from the covariance of its input, so that no
/// pass over the wide result is left. It leaves alone results of fewer than `least_elements`.
Graph normalize_by_covariance(const Graph& graph, int64_t least_elements = 1 << 25);

/// Has the relu that ends a residual block keep a bit of each result, for its gradient.
Graph keep_signs_of_residuals(const Graph& graph);

/// Has relu's gradient look at relu's result, which has the same derivative, so that its input need
/// not be stored.
Graph differentiate_relu_by_result(const Graph& graph, const Fusions& fusions);

/// Fuses channel chains: the backward ones first, since that frees the forward ones' inner values.
Graph fuse_backward_chains(const Graph& graph);
Graph fuse_forward_chains(const Graph& graph);

/// Joins the simpler chains, and batch norm's moments, to the products before them.
Graph fuse_products(const Graph& graph, const Fusions& fusions);

/// Narrows all of the graph's inputs in one launch.
Graph batch_casts(const Graph& graph);

/// Joins any elementwise nodes, with the sums beside them, into pointwise programs.
Graph fuse_pointwise(const Graph& graph, const Fusions& fusions);

/// Makes a program the epilogue of a product whose result it is the first to read.
Graph attach_programs(const Graph& graph, const Fusions& fusions);

/// Copies each output that would otherwise share memory with an input or with another output.
Graph separate_outputs(const Graph& graph);

/// Has the parts of a concatenation of channels written in their places, and has slices of channels
/// read where they are. It comes last, since no other pass keeps embeddings.
Graph embed_parts(const Graph& graph, const Fusions& fusions);

}  // namespace convoy::detail
