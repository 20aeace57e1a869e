// The ways to compute a product of floats. Each takes a request for a Product.
#pragma once

#include "cpu/routines.hpp"
#include "kernels/table.hpp"
#include "ops/product.hpp"

namespace convoy::detail::cpu {

Kernel own_matmul(const KernelRequest& request);
/// This one takes a request for a StackedMatmul.
Kernel own_stacked_matmul(const KernelRequest& request);

using DestinationOf = std::function<Destination(const Launch&)>;

/// For convolutions that are not dilated. The first takes its epilogue from the caller.
Kernel direct_forward(const KernelRequest& request, DestinationOf destination);
Kernel direct_input_grad(const KernelRequest& request);
Kernel direct_weight_grad(const KernelRequest& request);

/// Nothing unless it is that pass of a depthwise convolution whose filters are 5 or 7 wide.
std::optional<Kernel> depthwise_weight_grad(const KernelRequest& request);

/// For square filters of 3 or 5, at stride 1. The first also gives the input's gradient, and takes
/// its epilogue from the caller.
Kernel winograd_convolution(const KernelRequest& request, DestinationOf destination);
Kernel winograd_weight_grad(const KernelRequest& request);

using ChooseKernel = std::function<Kernel(const KernelRequest&)>;

/// For a dilated convolution at stride 1, whose padding is whole steps: only the core, by what
/// `choose` gives for an undilated one. Nothing for any other.
std::optional<Kernel> by_phases(const KernelRequest& request, const ChooseKernel& choose);

/// Where `groups_to_merge` is above 1: only the core, by what `choose` gives for the wider groups.
Kernel by_merged_groups(const KernelRequest& request, const ChooseKernel& choose);

/// For a convolution with packed weights, where a method above is faster than a pipeline's stage.
/// If it is dilated, the destination may have no addend.
std::optional<Kernel> packed_convolution(const KernelRequest& request,
                                         const DestinationOf& destination);

/// Only the core, which is the request's operator. Nothing if oneDNN declines or is not built in.
std::optional<Kernel> onednn_convolution(const KernelRequest& request);

/// A convolution in the sizes that its kernels count with.
struct ConvSizes : Convolution {
  ConvProblem::Pass pass;
  Extents x, y;
  Size2 size;
  /// Of one group.
  int64_t channels, filters;

  explicit ConvSizes(const KernelRequest& request);

  [[nodiscard]] int64_t taps() const { return size[0] * size[1]; }
  [[nodiscard]] int64_t filter_size() const { return taps() * channels; }
  [[nodiscard]] int64_t multiplications() const { return y.size() * filter_size(); }
};

/// The fewest channels and filters of a group that the direct and Winograd's methods serve well.
inline constexpr int64_t narrowest_group = 8;

/// How many groups together reach that width. It is 1 where merging is needless, or not worth it.
int64_t groups_to_merge(const ConvSizes& conv);

/// Whether that method suits the convolution, and is reckoned faster than the direct one.
bool favours_winograd(const ConvSizes& conv);

/// A product's result, with its epilogue.
Destination destination_of(const Product& product, const Launch& launch);

}  // namespace convoy::detail::cpu
