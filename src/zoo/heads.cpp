#include "zoo/heads.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "graph/portable.hpp"
#include "zoo/backbone.hpp"

namespace convoy::detail {
namespace {

using namespace nn;

Sequential normalized_conv(int64_t channels, int64_t kernel) {
  return Sequential(Conv2d(channels, kernel, {.padding = kernel / 2}, {.bias = false}), BatchNorm(),
                    silu);
}

/// A mean alone forgets where things are, so each pixel first meets its coordinates (Liu et al.,
/// 2018).
void attach_coord(Backbone& backbone, int64_t outputs) {
  Module& layers = backbone.add(
      "coord", Sequential(normalized_conv(32, 1), coord_channels, normalized_conv(256, 1),
                          global_avg_pool2d, Linear(outputs)));
  backbone.replace_classifier(
      [&layers](const Tensors& features) { return layers(features.back()); });
}

/// Each level is narrowed, added to the enlarged level above it, and blended (Lin et al., 2017).
void attach_pyramid(Backbone& backbone, int64_t outputs) {
  constexpr int64_t width = 96, finest = 4;
  std::vector<std::array<Module*, 2>> levels;
  for (int64_t stride = Backbone::last_stride; stride >= finest; stride /= 2) {
    levels.push_back(
        {&backbone.add(fmt::format("fpn.lateral{}", stride), normalized_conv(width, 1)),
         &backbone.add(fmt::format("fpn.blend{}", stride), normalized_conv(width, 3))});
  }
  // Enlargement alone would lose lines thinner than the finest stride, so each pixel gets a
  // correction of its own, from zero.
  const int64_t narrow = std::clamp<int64_t>(round_up(outputs, 8), 8, 64);
  Module& coarse = backbone.add("fpn.coarse", Conv2d(narrow, 1, {}, {.bias = false}));
  Module& detail = backbone.add("fpn.detail", Conv2d(narrow * finest * finest, 1, {},
                                                     {.bias = false, .init = Init::constant(0)}));
  Module& last = backbone.add("fpn.outputs", Conv2d(outputs, 1));
  backbone.replace_classifier([levels, &coarse, &detail, &last](const Tensors& features) {
    Tensor y;
    for (auto x = features.rbegin(); const auto& [lateral, blend] : levels) {
      const Tensor own = (*lateral)(*x++);
      y = (*blend)(y.defined() ? own + rescale(y, 2, {Interpolation::nearest}) : own);
    }
    return last(rescale(coarse(y), finest) + pixel_shuffle(detail(y), finest, ChannelOrder::dcr));
  });
}

}  // namespace

void attach_head(Backbone& backbone, HeadName head, int64_t outputs) {
  if (head == HeadName::coord) attach_coord(backbone, outputs);
  if (head == HeadName::fpn) attach_pyramid(backbone, outputs);
}

}  // namespace convoy::detail
