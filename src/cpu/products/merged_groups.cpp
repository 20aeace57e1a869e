// A narrow group fills only part of a vector. So neighbouring groups become one, whose filters have
// zeros for the others' channels.
#include <algorithm>

#include "cpu/products/methods.hpp"
#include "cpu/products/work.hpp"

namespace convoy::detail::cpu {
namespace {

/// Calls `visit` with the offsets of each tap's channels, in the filters and in the merged ones.
void for_each_merged_tap(const ConvSizes& conv, int64_t together, const auto& visit) {
  const int64_t taps = conv.taps(), channels = conv.channels;
  for (int64_t filter = 0; filter < conv.y.c; ++filter) {
    const int64_t place = filter / conv.filters % together;
    for (int64_t tap = filter * taps; tap < (filter + 1) * taps; ++tap)
      visit(tap * channels, (tap * together + place) * channels);
  }
}

KernelRequest request_for_merged(const KernelRequest& request, const ConvSizes& conv,
                                 int64_t together) {
  const Convolution wider{conv.window, conv.groups / together};
  const TensorType filters(DType::f32,
                           {conv.y.c, together * conv.channels, conv.size[0], conv.size[1]});
  KernelRequest merged{Conv2d{wider}, {request.inputs[0], filters}, request.outputs, {}};
  if (conv.pass == ConvProblem::Pass::input_grad)
    merged.op = Conv2dInputGrad{{wider, request.outputs[0].shape}};
  if (conv.pass == ConvProblem::Pass::weight_grad)
    merged = {Conv2dWeightGrad{{wider, filters.shape}},
              {request.inputs[0], request.inputs[1]},
              {filters},
              {}};
  merged.op = Product::of(merged.op);
  return merged;
}

}  // namespace

int64_t groups_to_merge(const ConvSizes& conv) {
  constexpr int64_t most = 16;
  // Depthwise convolutions have kernels along their channels.
  if (conv.channels == 1 && conv.filters == 1) return 1;
  for (int64_t together = 1; together <= most; ++together) {
    if (conv.groups % together == 0 &&
        together * std::min(conv.channels, conv.filters) >= narrowest_group)
      return together;
  }
  return conv.groups <= most ? conv.groups : 1;
}

Kernel by_merged_groups(const KernelRequest& request, const ChooseKernel& choose) {
  const ConvSizes conv(request);
  const int64_t together = groups_to_merge(conv);
  Kernel kernel = choose(request_for_merged(request, conv, together));
  Workspace workspace;
  const int64_t floats = conv.y.c * together * conv.filter_size();
  const FloatRegion filters = workspace.reserve(floats);
  const FloatRegion rest = workspace.reserve(ceil_div(kernel.workspace_bytes, sizeof(float)));
  kernel.name += ", in merged groups";
  kernel.workspace_bytes = workspace.bytes();
  kernel.run = [=, inner = std::move(kernel.run)](const Launch& launch) {
    float* const merged = filters.of(launch);
    const std::array<void*, 2> inputs{launch.inputs[0], merged};
    if (conv.pass == ConvProblem::Pass::weight_grad) {
      inner({launch.inputs, &inputs[1], rest.of(launch)});
      return for_each_merged_tap(conv, together, [&](int64_t to, int64_t from) {
        std::copy_n(merged + from, conv.channels, static_cast<float*>(launch.outputs[0]) + to);
      });
    }
    std::fill_n(merged, floats, 0.0F);
    for_each_merged_tap(conv, together, [&](int64_t from, int64_t to) {
      std::copy_n(operand(launch, 1) + from, conv.channels, merged + to);
    });
    inner({inputs.data(), launch.outputs, rest.of(launch)});
  };
  return kernel;
}

}  // namespace convoy::detail::cpu
