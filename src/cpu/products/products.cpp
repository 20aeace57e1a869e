// Chooses how to compute a product, by a rule on its shape: timing would make results vary.
#include "cpu/kernels.hpp"
#include "cpu/products/tiling.hpp"
#include "ops/packing.hpp"

namespace convoy::detail::cpu {
namespace {

using Pass = ConvProblem::Pass;

enum class Method : uint8_t { direct, winograd, merged_groups, onednn };

bool suits_direct(const ConvSizes& conv) { return conv.window.dilation == Size2{1, 1}; }

bool suits_winograd(const ConvSizes& conv) {
  return suits_direct(conv) && conv.window.stride == Size2{1, 1} &&
         (conv.size == Size2{3, 3} || conv.size == Size2{5, 5});
}

double vectors_in(int64_t floats) { return ceil_div(floats, routines().lanes); }

/// Estimates for one group, of a core that starts two multiplications of vectors in each cycle.
double direct_cycles(const ConvSizes& conv) {
  const double pixels = conv.y.n * conv.y.h * conv.y.w;
  if (conv.pass != Pass::input_grad)
    return pixels * conv.filter_size() * vectors_in(conv.filters) / 2;
  return pixels * conv.size[0] * vectors_in(conv.size[1] * conv.channels) *
         (conv.filters / 2.0 + 2);
}

double winograd_cycles(const ConvSizes& conv) {
  const bool is_forward = conv.pass == Pass::forward;
  const double tiles =
      Tiling(conv.pass == Pass::input_grad ? conv.x : conv.y, conv.size[0]).count();
  const double weights = is_forward ? conv.channels * vectors_in(conv.filters)
                                    : conv.filters * vectors_in(conv.channels);
  const double transforms =
      1.5 * transform_cycles * (vectors_in(conv.channels) + vectors_in(conv.filters));
  return tiles * (0.6 * winograd_points * weights + transforms) + transform_cycles * weights;
}

Method method_for(const KernelRequest& request) {
  if (const std::optional<KernelChoice>& pinned = request.options.pinned) {
    if (pinned->supplier == "oneDNN") return Method::onednn;
    if (pinned->supplier == "merged groups") return Method::merged_groups;
    return pinned->supplier == "winograd" ? Method::winograd : Method::direct;
  }
  const Product& product = *request.op.as<Product>();
  const ConvSizes conv(request);
  if (conv.groups > 1 && std::min(conv.channels, conv.filters) < narrowest_group)
    return groups_to_merge(conv) > 1 ? Method::merged_groups : Method::onednn;
  if (favours_winograd(conv)) return Method::winograd;
  // On 1x1 filters the direct kernels gain only by an epilogue, or by weights packed in advance.
  const bool is_bare = product == Epilogue{} && !PackedWeights::are_constant(request);
  return conv.taps() == 1 && is_bare ? Method::onednn : Method::direct;
}

KernelRequest core_of(const KernelRequest& request) {
  return {request.op.as<Product>()->core,
          {request.inputs[0], request.inputs[1]},
          request.outputs,
          {.plain = true}};
}

Kernel with_separate_epilogue(Kernel kernel, const KernelRequest& request) {
  const Product product = *request.op.as<Product>();
  if (product == Epilogue{}) return kernel;
  const int64_t columns = request.outputs[0].dim(1);
  const int64_t rows = request.outputs[0].size() / columns;
  kernel.run = [=, first = std::move(kernel.run)](const Launch& launch) {
    first(launch);
    parallel_for(rows, columns, [&](int64_t begin, int64_t end) {
      const Destination y = destination_of(product, launch).from(begin * columns, 0);
      routines().deliver({y.data, columns, 1}, end - begin, columns, y, columns);
    });
  };
  return kernel;
}

std::optional<Kernel> own_kernel(const KernelRequest& request, Method method) {
  const ConvSizes conv(request);
  if (!suits_direct(conv)) return std::nullopt;
  const DestinationOf destination = std::bind_front(destination_of, *request.op.as<Product>());
  if (method == Method::winograd && suits_winograd(conv)) {
    if (conv.pass == Pass::weight_grad) return winograd_weight_grad(request);
    return winograd_convolution(request, destination);
  }
  if (conv.pass == Pass::forward) return direct_forward(request, destination);
  return conv.pass == Pass::input_grad ? direct_input_grad(request) : direct_weight_grad(request);
}

Kernel choose_product(const KernelRequest& request, const KernelTable& table) {
  if (request.op.as<Product>()->core.as<Matmul>()) return own_matmul(request);
  const auto choose = [&](const KernelRequest& other) { return choose_product(other, table); };
  if (std::optional<Kernel> core = by_phases(request, choose))
    return with_separate_epilogue(*std::move(core), request);
  if (std::optional<Kernel> kernel = depthwise_weight_grad(request)) return *std::move(kernel);
  const Method method = method_for(request);
  if (method == Method::merged_groups)
    return with_separate_epilogue(by_merged_groups(request, choose), request);
  std::optional<Kernel> own = method == Method::onednn ? std::nullopt : own_kernel(request, method);
  if (own) return *std::move(own);
  if (std::optional<Kernel> core = onednn_convolution(core_of(request)))
    return with_separate_epilogue(*std::move(core), request);
  own = own_kernel(request, Method::direct);
  return own ? *std::move(own)
             : with_separate_epilogue(table.make(core_of(request), "the CPU"), request);
}

}  // namespace

bool favours_winograd(const ConvSizes& conv) {
  return suits_winograd(conv) && winograd_cycles(conv) < direct_cycles(conv);
}

std::optional<Kernel> packed_convolution(const KernelRequest& request,
                                         const DestinationOf& destination) {
  const auto undilated = [&](const KernelRequest& own) {
    return favours_winograd(ConvSizes(own)) ? winograd_convolution(own, destination)
                                            : direct_forward(own, destination);
  };
  const ConvSizes conv(request);
  if (conv.groups > 1 && are_slight_groups(conv.channels, conv.y.h * conv.y.w)) return std::nullopt;
  if (favours_winograd(conv)) return undilated(request);
  return conv.taps() > 1 ? by_phases(request, undilated) : std::nullopt;
}

#ifndef CONVOY_WITH_ONEDNN
std::optional<Kernel> onednn_convolution(const KernelRequest&) { return std::nullopt; }
#endif

void add_product_kernels(KernelTable& table) {
  add_for_floats<StackedMatmul>(table, [](const StackedMatmul&, const KernelRequest& request) {
    return own_stacked_matmul(request);
  });
  table.add_fast(Join<ProductCores, OpList<Product>>{},
                 [&table](KernelRequest request) -> std::optional<Kernel> {
                   if (request.inputs[0].dtype != DType::f32) return std::nullopt;
                   request.op = Product::of(request.op);
                   return choose_product(request, table);
                 });
}

}  // namespace convoy::detail::cpu
