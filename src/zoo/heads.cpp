#include "zoo/heads.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "graph/portable.hpp"
#include "graph/trace.hpp"
#include "ops/detection.hpp"
#include "zoo/head_layers.hpp"

namespace convoy::detail {
namespace {

using namespace nn;

/// A mean alone forgets where things are, so each pixel first meets its coordinates (Liu et al.,
/// 2018).
void attach_coord(Backbone& backbone, int64_t outputs) {
  Module& layers = backbone.add(
      "coord", Sequential(normalized_conv(32, 1), coord_channels, normalized_conv(256, 1),
                          global_avg_pool2d, Linear(outputs)));
  backbone.replace_classifier(
      [&layers](const Tensors& features) { return layers(features.back()); });
}

constexpr int64_t pyramid_width = 96;

/// Each level is narrowed, added to the enlarged level above it, and blended (Lin et al., 2017).
class Pyramid {
 public:
  Pyramid(Backbone& backbone, std::string_view head, int64_t finest) {
    for (int64_t stride = Backbone::last_stride; stride >= finest; stride /= 2) {
      const auto add = [&](std::string_view name, int64_t kernel) {
        return &backbone.add(fmt::format("{}.{}{}", head, name, stride),
                             normalized_conv(pyramid_width, kernel));
      };
      levels_.push_back({add("lateral", 1), add("blend", 3)});
    }
  }

  /// Its levels, the coarsest first.
  Tensors operator()(const Tensors& features) const {
    Tensors all;
    for (auto x = features.rbegin(); const auto& [lateral, blend] : levels_) {
      const Tensor own = (*lateral)(*x++);
      all.push_back(
          (*blend)(all.empty() ? own : own + rescale(all.back(), 2, {Interpolation::nearest})));
    }
    return all;
  }

 private:
  std::vector<std::array<Module*, 2>> levels_;
};

void attach_fpn(Backbone& backbone, int64_t outputs) {
  constexpr int64_t finest = 4;
  const Pyramid pyramid(backbone, "fpn", finest);
  // Enlargement alone would lose lines thinner than the finest stride. So each pixel gets a
  // correction of its own, from zero, and another from a look at the picture itself.
  const int64_t narrow = std::clamp<int64_t>(round_up(outputs, 8), 8, 64);
  Module& coarse = backbone.add("fpn.coarse", Conv2d(narrow, 1, {}, {.bias = false}));
  Module& detail = backbone.add("fpn.detail", Conv2d(narrow * finest * finest, 1, {},
                                                     {.bias = false, .init = Init::constant(0)}));
  Module& near = backbone.add("fpn.near", normalized_conv(16, 3));
  Module& refine = backbone.add(
      "fpn.refine", Sequential(normalized_conv(16, 3), Conv2d(narrow, 1, {}, {.bias = false})));
  Module& last = backbone.add("fpn.outputs", Conv2d(outputs, 1));
  backbone.replace_classifier(
      [pyramid, &coarse, &detail, &near, &refine, &last](const Tensors& features) {
        const Tensor y = pyramid(features).back();
        const Tensor enlarged =
            rescale(coarse(y), finest) + pixel_shuffle(detail(y), finest, ChannelOrder::dcr);
        return last(enlarged + refine(concat({near(features.front()), enlarged})));
      });
}

/// Each level has a tower of its own. They share the last layer, which other classes can replace.
void attach_detector(Backbone& backbone, int64_t outputs) {
  const Pyramid pyramid(backbone, "detector", PointGrid::stride(0));
  std::array<Module*, PointGrid::levels> towers{};
  for (int level = 0; level < PointGrid::levels; ++level) {
    towers.at(level) = &backbone.add(
        fmt::format("detector.tower{}", PointGrid::stride(level)),
        Sequential(normalized_conv(pyramid_width, 3), normalized_conv(pyramid_width, 3)));
  }
  Module& last =
      backbone.add("detector.outputs", Conv2d(outputs, 1, {}, {.init = Init::normal(0.01)}));
  backbone.replace_classifier([pyramid, towers, &last](const Tensors& features) {
    const Tensors levels = pyramid(features);
    Tensors points;
    for (auto x = levels.rbegin(); Module * tower : towers)
      points.push_back(reshape((*tower)(*x++), {0, 0, -1, 1}));
    return last(concat(points, 2));
  });
}

/// Each place's distance from the nearest of the patches that it holds.
class NearestPatch : public Module {
  Tensor forward(const Tensor& x) override {
    constexpr int64_t count = 4096;
    const Tensor patches = buffer("patches", {count, x.dim(1), 1, 1}, Init::constant(0));
    const Tensor closeness = conv2d(x, patches, sum(square(patches), {1, 2, 3}) * -0.5);
    return sqrt(relu(sum(square(x), {1}, true) - 2 * amax(closeness, {1}, true)));
  }
};

/// A patch is the features around a place, at the strides 8 and 16.
void attach_memory(Backbone& backbone) {
  Module& nearest = backbone.add("memory.nearest", NearestPatch());
  backbone.replace_classifier([&nearest](const Tensors& features) {
    const auto around = [](const Tensor& x) {
      return avg_pool2d(x, 3, {.stride = 1, .padding = 1});
    };
    const Tensor patches = [&] {
      const LayerScope scope{std::string(memory_features)};
      return concat({around(features[2]), rescale(around(features[3]), 2)});
    }();
    // A lone strange patch is more often chance than a defect.
    return pad2d(avg_pool2d(nearest(patches), 3, {.stride = 1}), 1, Border::replicate);
  });
}

}  // namespace

Backbone with_head(const Architecture& architecture, HeadName head, int64_t outputs) {
  Backbone backbone =
      architecture.make(outputs, dilates(head) ? dilated_stride : Backbone::last_stride);
  switch (head) {
    case HeadName::linear: break;
    case HeadName::coord: attach_coord(backbone, outputs); break;
    case HeadName::encoding: attach_encoding(backbone, outputs); break;
    case HeadName::fpn: attach_fpn(backbone, outputs); break;
    case HeadName::fcn: attach_fcn(backbone, outputs); break;
    case HeadName::psp: attach_psp(backbone, outputs); break;
    case HeadName::deeplab: attach_deeplab(backbone, outputs); break;
    case HeadName::encnet: attach_encnet(backbone, outputs); break;
    case HeadName::detector: attach_detector(backbone, outputs); break;
    case HeadName::memory: attach_memory(backbone); break;
  }
  return backbone;
}

}  // namespace convoy::detail
