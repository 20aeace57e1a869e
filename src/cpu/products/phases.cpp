// Under a dilation of d, each sample is d x d interleaved pictures, its phases, which do not meet.
// As samples of their own, they take any kernel that knows no dilation.
#include <algorithm>

#include "cpu/products/methods.hpp"
#include "cpu/products/work.hpp"

namespace convoy::detail::cpu {
namespace {

/// All are as large as the first. Zeros fill up the others, as padding would.
TensorType phases_of(const TensorType& pictures, Size2 dilation) {
  return {pictures.dtype,
          {pictures.dim(0) * dilation[0] * dilation[1], pictures.dim(1),
           ceil_div(pictures.dim(2), dilation[0]), ceil_div(pictures.dim(3), dilation[1])}};
}

/// Calls `visit` with each pixel's offset in the phases, and in the pictures or -1.
void for_each_phase_pixel(const TensorType& pictures, Size2 dilation, const auto& visit) {
  const TensorType phases = phases_of(pictures, dilation);
  const int64_t channels = pictures.dim(1), height = pictures.dim(2), width = pictures.dim(3);
  const int64_t rows = phases.dim(2), columns = phases.dim(3);
  parallel_for(phases.dim(0) * rows, columns * channels, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t phase = row / rows, sample = phase / dilation[1] / dilation[0];
      const int64_t y = row % rows * dilation[0] + phase / dilation[1] % dilation[0];
      for (int64_t column = 0; column < columns; ++column) {
        const int64_t x = column * dilation[1] + phase % dilation[1];
        visit((row * columns + column) * channels,
              y < height && x < width ? ((sample * height + y) * width + x) * channels : -1);
      }
    }
  });
}

void split_into_phases(const TensorType& type, Size2 dilation, const float* pictures,
                       float* phases) {
  for_each_phase_pixel(type, dilation, [=, channels = type.dim(1)](int64_t to, int64_t from) {
    from < 0 ? std::fill_n(phases + to, channels, 0.0F)
             : std::copy_n(pictures + from, channels, phases + to);
  });
}

void join_phases(const TensorType& type, Size2 dilation, const float* phases, float* pictures) {
  for_each_phase_pixel(type, dilation, [=, channels = type.dim(1)](int64_t from, int64_t to) {
    if (to >= 0) std::copy_n(phases + from, channels, pictures + to);
  });
}

KernelRequest request_for_phases(const KernelRequest& request, const ConvSizes& conv) {
  const Size2 dilation = conv.window.dilation, padding = conv.window.padding;
  const Convolution plain{{.padding = {padding[0] / dilation[0], padding[1] / dilation[1]}},
                          conv.groups};
  KernelRequest phased{Conv2d{plain},
                       {phases_of(request.inputs[0], dilation), request.inputs[1]},
                       request.outputs,
                       request.options};
  if (conv.pass == ConvProblem::Pass::weight_grad) {
    phased.inputs[1] = phases_of(request.inputs[1], dilation);
    phased.op = Conv2dWeightGrad{{plain, request.outputs[0].shape}};
  } else {
    phased.outputs[0] = phases_of(request.outputs[0], dilation);
    if (conv.pass == ConvProblem::Pass::input_grad)
      phased.op = Conv2dInputGrad{{plain, phased.outputs[0].shape}};
    if (!request.constants.empty()) phased.constants = {nullptr, request.constants[1]};
  }
  phased.op = Product::of(phased.op);
  return phased;
}

}  // namespace

std::optional<Kernel> by_phases(const KernelRequest& request, const ChooseKernel& choose) {
  const ConvSizes conv(request);
  const Size2 dilation = conv.window.dilation, padding = conv.window.padding;
  if (dilation == Size2{1, 1} || conv.window.stride != Size2{1, 1} ||
      padding[0] % dilation[0] != 0 || padding[1] % dilation[1] != 0)
    return std::nullopt;
  // Far beyond a picture's size, most phases would be empty.
  if (dilation[0] > 2 * conv.y.h || dilation[1] > 2 * conv.y.w) return std::nullopt;

  const KernelRequest phased = request_for_phases(request, conv);
  Kernel kernel = choose(phased);
  // The workspace begins with the two of the operands and the result that are pictures.
  const bool gives_pictures = conv.pass != ConvProblem::Pass::weight_grad;
  const TensorType first = request.inputs[0],
                   second = gives_pictures ? request.outputs[0] : request.inputs[1];
  Workspace workspace;
  const FloatRegion first_phases = workspace.reserve(phased.inputs[0].size());
  const FloatRegion second_phases = workspace.reserve(phases_of(second, dilation).size());
  const FloatRegion rest = workspace.reserve(ceil_div(kernel.workspace_bytes, sizeof(float)));
  kernel.name += ", by phases";
  kernel.workspace_bytes = workspace.bytes();
  kernel.run = [=, inner = std::move(kernel.run)](const Launch& launch) {
    float* const room = second_phases.of(launch);
    split_into_phases(first, dilation, operand(launch, 0), first_phases.of(launch));
    if (!gives_pictures) split_into_phases(second, dilation, operand(launch, 1), room);
    const std::array<void*, 2> inputs{first_phases.of(launch),
                                      gives_pictures ? launch.inputs[1] : room};
    void* const output = gives_pictures ? room : launch.outputs[0];
    inner({inputs.data(), &output, rest.of(launch), launch.stream, launch.fault});
    if (gives_pictures) join_phases(second, dilation, room, static_cast<float*>(launch.outputs[0]));
  };
  return kernel;
}

}  // namespace convoy::detail::cpu
