#include "nn/analysis/footprint.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "convoy/error.hpp"
#include "ops/batch_norm.hpp"
#include "ops/binary.hpp"
#include "ops/channel.hpp"
#include "ops/colour.hpp"
#include "ops/conv.hpp"
#include "ops/convert.hpp"
#include "ops/indexing.hpp"
#include "ops/linear.hpp"
#include "ops/normalization.hpp"
#include "ops/pooling.hpp"
#include "ops/random.hpp"
#include "ops/reduce.hpp"
#include "ops/registry.hpp"
#include "ops/resample.hpp"
#include "ops/response_norm.hpp"
#include "ops/sized.hpp"
#include "ops/spatial.hpp"
#include "ops/unary.hpp"

namespace convoy::detail {
namespace {

/// What a node does along one axis, in the pixels of its operand.
struct Effect {
  double reach = 0;
  double stride = 1;
};

bool keeps_to_one_pixel(const Op& op) {
  using Always = Join<ForEachUnaryFormula<Unary>, BinaryOps,
                      OpList<BiasAdd, BatchNorm, ResponseNorm, Convert, Detach, FullLike,
                             TileChannels, FoldChannels, Maxout, ChannelDiff, NoiseChannels,
                             ColourMap<RgbToLab>, ColourMap<LabToRgb>>>;
  if (const auto* dropout = op.as<Dropout>()) return !dropout->always;
  if (const auto* joining = op.as<Concat>()) return joining->axis == 1;
  if (const auto* slicing = op.as<Slice>()) return slicing->axis == 1;
  if (const auto* slicing = op.as<SliceTo>()) return slicing->axis == 1;
  if (const auto* taking = op.as<Take>()) return taking->axis == 1;
  if (const auto* softmax = op.as<Softmax>()) return softmax->axis == 1;
  if (const auto* mean = op.as<Mean>()) return mean->keep_axes && mean->axes == Shape{1};
  return is_among(op, Always{});
}

Effect effect_of_window(const Window& window, int64_t size, int axis) {
  const int64_t span = (size - 1) * window.dilation.at(axis);
  const int64_t padding = window.padding.at(axis);
  return {static_cast<double>(std::max(padding, span - padding)),
          static_cast<double>(window.stride.at(axis))};
}

std::optional<Effect> effect_of_resampling(const Resample& op, int axis) {
  if (op.axis != axis) return Effect{};
  const double ratio = std::max(op.factor, 1 / op.factor);
  // These place a target by the size of the whole picture.
  const bool spans_picture = op.alignment == Alignment::align_corners ||
                             op.alignment == Alignment::tf_crop_and_resize ||
                             op.alignment == Alignment::half_pixel_symmetric;
  if (op.size > 0 || ratio != std::round(ratio) || spans_picture) return {};
  const double radius = op.filter == Filter::bicubic ? 2 : 1;
  return Effect{(op.filter == Filter::nearest ? 1 : radius + 0.5) * std::max(1 / op.factor, 1.0),
                1 / op.factor};
}

/// Nothing for a node that is not known to be local. `window` is the size of its weight, if any.
std::optional<Effect> effect_of(const Op& op, int64_t window, int axis) {
  if (keeps_to_one_pixel(op)) return Effect{};
  if (const auto* conv = op.as<Conv2d>()) return effect_of_window(conv->window, window, axis);
  if (const auto* conv = op.as<ConvTranspose2d>()) {
    const auto [reach, stride] = effect_of_window(conv->window, window, axis);
    return Effect{reach / stride + 1, 1 / stride};
  }
  if (const Pooling* pool = op.as<MaxPool>(); pool || op.as<AvgPool>()) {
    if (!pool) pool = op.as<AvgPool>();
    return effect_of_window(pool->window, pool->size.at(axis), axis);
  }
  if (const auto* resampling = op.as<Resample>()) return effect_of_resampling(*resampling, axis);
  if (const auto* shuffle = op.as<PixelShuffle>()) {
    return Effect{1, 1 / static_cast<double>(shuffle->factor.at(axis))};
  }
  if (const auto* shuffle = op.as<PixelUnshuffle>()) {
    const auto factor = static_cast<double>(shuffle->factor.at(axis));
    return Effect{factor, factor};
  }
  if (const auto* pad = op.as<Pad>(); pad && pad->border != Border::circular) {
    return Effect{
        static_cast<double>(std::abs(pad->before.at(axis)) + std::abs(pad->after.at(axis)))};
  }
  return {};
}

void trace_axis(const Network& network, int axis, Footprint& footprint) {
  std::map<std::string, int64_t> windows;
  for (const auto& [name, tensor] : network.state()) {
    if (tensor.rank() == 4) windows[name] = tensor.dim(2 + axis);
  }
  // The values that come from the input, with their reach and stride in the input's pixels.
  std::map<std::string, Effect, std::less<>> pictures{{std::string(Network::input), {}}};
  for (const Network::Node& node : network.nodes()) {
    std::optional<Effect> before;
    int64_t window = 0;
    for (const std::string& name : node.inputs) {
      window = std::max(window, windows[name]);
      const auto found = pictures.find(name);
      if (found != pictures.end() && (!before || found->second.reach > before->reach)) {
        before = found->second;
      }
    }
    if (!before) {
      // Such as dropout of a weight, which keeps its shape.
      windows[node.outputs.front()] = window;
      continue;
    }
    const std::optional<Effect> effect = effect_of(node.op, window, axis);
    // A stored map of pixels suits the whole picture alone, and so does a filter made from it.
    const bool has_map = is_among(node.op, BinaryOps{}) && window > 1;
    const bool has_own_filter = is_among(node.op, OpList<Conv2d, ConvTranspose2d>{}) &&
                                pictures.contains(node.inputs.back());
    if (!effect || has_map || has_own_filter) footprint.reach.reset();
    const Effect after{before->reach + effect.value_or(Effect{}).reach * before->stride,
                       before->stride * effect.value_or(Effect{}).stride};
    for (const std::string& name : node.outputs) pictures[name] = after;
    footprint.period = std::lcm(footprint.period, std::max<int64_t>(std::llround(after.stride), 1));
    if (footprint.reach) {
      footprint.reach = std::max<int64_t>(*footprint.reach, std::llround(std::ceil(after.reach)));
    }
  }
}

}  // namespace

Footprint footprint_of(const Network& network) {
  Footprint footprint;
  for (const int axis : {0, 1}) trace_axis(network, axis, footprint);
  return footprint;
}

std::optional<Size2> result_size_for(Network& network, int64_t channels, Size2 size,
                                     Device device) try {
  const TensorType y = network.infer_output({DType::f32, {1, channels, size[0], size[1]}}, device);
  if (y.rank() != 4 || y.dim(0) != 1 || y.size() == 0) return std::nullopt;
  return Size2{y.dim(2), y.dim(3)};
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace convoy::detail
