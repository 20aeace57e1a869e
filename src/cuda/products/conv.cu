// The candidates that conv.cuh offers.
#include "cuda/products/conv.cuh"
#include "cuda/products/suppliers.hpp"

namespace convoy::detail::cuda {
namespace {

struct ConvKernels {
  void (*convolve)(ConvWork, ConvTensors);
  void (*arrange)(const BFloat16*, Filters, Tiling, uint4*);
};

template <Extra Needs>
ConvKernels kernels_for(int rows, int columns) {
  const auto with = [rows]<int Columns>(Constant<Columns>) {
    return ConvKernels{rows == 2 ? conv_kernel<2, Columns, Needs> : conv_kernel<4, Columns, Needs>,
                       arrange_filters_kernel<Columns>};
  };
  if (columns <= 4) return columns == 2 ? with(Constant<2>{}) : with(Constant<4>{});
  return columns == 6 ? with(Constant<6>{}) : with(Constant<8>{});
}

ConvKernels kernels_for(const Product& product, int rows, int columns) {
  if (product.gives_moments) return kernels_for<Extra::moments>(rows, columns);
  return product.reads_like_result() ? kernels_for<Extra::like_result>(rows, columns)
                                     : kernels_for<Extra::none>(rows, columns);
}

struct BlockShape {
  int rows, warps, stages, most_columns;
};

constexpr auto block_shapes = std::to_array<BlockShape>({
    {2, 4, 2, 8},
    {2, 4, 1, 8},
    {2, 8, 2, 8},
    {2, 8, 1, 8},
    {4, 4, 1, 8},
    {4, 4, 2, 8},
    {4, 8, 2, 8},
    {4, 8, 1, 8},
    {2, 8, 2, 4},
    {2, 8, 1, 4},
    {2, 4, 1, 4},
});

/// The blocks share the filters evenly.
int columns_for(int64_t filters, int most) {
  return 2 * ceil_div(filters, 16 * ceil_div(filters, 8 * most));
}

std::optional<Kernel> make_convolution(const KernelRequest& request, const Sliding& sliding,
                                       const BlockShape& shape) {
  const Product& product = *request.op.as<Product>();
  const int columns = columns_for(sliding.targets_in_group(), shape.most_columns);
  const bool repeats_another =
      shape.most_columns < 8 && columns == columns_for(sliding.targets_in_group(), 8);
  const std::optional<Tiling> tiling = Tiling::of(sliding, 16 * shape.rows * shape.warps);
  if (repeats_another || !tiling || sliding.chunks_under_filter() > 1 << 12) return std::nullopt;
  const ConvWork work{*tiling,
                      {sliding, product.core.as<Conv2dInputGrad>() != nullptr, columns},
                      shape.stages,
                      static_cast<int>(sliding.target.channels),
                      product.gives_moments ? static_cast<int>(request.outputs[1].dim(0)) : 0};

  const ConvKernels kernels = kernels_for(product, shape.rows, columns);
  const int64_t filter_blocks = sliding.groups * work.filters.blocks_in_group.value;
  Grid grid{{}, dim3(shape.warps * warp_threads), work.shared_bytes(columns)};
  const int resident = resident_blocks(reinterpret_cast<const void*>(kernels.convolve),
                                       grid.threads.x, grid.shared_bytes);
  if (resident < filter_blocks) return std::nullopt;
  const int64_t most_blocks = product.gives_moments ? work.parts : resident;
  grid.blocks =
      dim3(blocks_for(*tiling, std::min(resident / filter_blocks, most_blocks)), filter_blocks);

  const int entries = work.filters.entries(columns);
  const bool arranges_first = entries > 3 * grid.threads.x;
  const auto run = [=](const Product& product, const Call& call) {
    auto* arranged = arranges_first ? static_cast<uint4*>(call.workspace) : nullptr;
    if (arranged) {
      launch_kernel(kernels.arrange, {dim3(ceil_div(entries, block_threads), filter_blocks)}, call,
                    call.input<BFloat16>(1), work.filters, work.tiling, arranged);
    }
    launch_kernel(kernels.convolve, grid, call, work,
                  {call.input<BFloat16>(0),
                   call.input<BFloat16>(1),
                   arranged,
                   {product, call},
                   call.output<BFloat16>(),
                   product.gives_moments ? call.output<Moments>(1) : nullptr});
  };
  const std::string name = describe_own(shape.warps, 16 * shape.rows, 8 * columns, shape.stages);
  Kernel kernel = make_kernel<Product>(
      name, arranges_first ? filter_blocks * entries * sizeof(uint4) : 0, request, run);
  if (product.reads_like_result()) kernel.reusable = {Product::like_result};
  return kernel;
}

}  // namespace

Candidates own_convolutions(const KernelRequest& request) {
  const std::optional<Sliding> sliding = Sliding::of(convolution_of(request));
  if (!sliding) return {};
  return {block_shapes.size(),
          [=](int rank) { return make_convolution(request, *sliding, block_shapes[rank]); },
          own_version, block_shapes.size()};
}

}  // namespace convoy::detail::cuda
