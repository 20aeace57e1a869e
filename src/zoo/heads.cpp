#include "zoo/heads.hpp"

#include "base/errors.hpp"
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
        {&backbone.add(fmt::format("fpn.narrow{}", stride), normalized_conv(width, 1)),
         &backbone.add(fmt::format("fpn.blend{}", stride), normalized_conv(width, 3))});
  }
  Module& last = backbone.add("fpn.outputs", Conv2d(outputs, 1));
  backbone.replace_classifier([levels, &last](const Tensors& features) {
    Tensor y;
    for (auto x = features.rbegin(); const auto& [narrow, blend] : levels) {
      const Tensor own = (*narrow)(*x++);
      y = (*blend)(y.defined() ? own + rescale(y, 2, {Interpolation::nearest}) : own);
    }
    return rescale(last(y), finest);
  });
}

}  // namespace

void attach_head(Backbone& backbone, HeadName head, int64_t outputs) {
  if (head == HeadName::coord) attach_coord(backbone, outputs);
  if (head == HeadName::fpn) attach_pyramid(backbone, outputs);
}

}  // namespace convoy::detail
