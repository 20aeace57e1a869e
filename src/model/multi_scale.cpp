#include "model/multi_scale.hpp"

#include <cmath>
#include <numeric>

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "model/predictor.hpp"
#include "ops/indexing.hpp"

namespace convoy::detail {
namespace {

constexpr std::array view_scales{0.75, 1.0, 1.25};

Tensor mirror_image(const Tensor& pictures) {
  std::vector<int64_t> columns(pictures.dim(3));
  std::iota(columns.rbegin(), columns.rend(), 0);
  return apply_op(Take{3}, pictures,
                  Tensor::from_values({pictures.dim(3)}, columns, pictures.device()));
}

}  // namespace

TensorFunction pixel_logits_of(const Model& model, Device device) {
  TensorFunction logits_of = inference_of(model, device);
  if (!model.is_multi_scale) return logits_of;
  return [logits_of, mirrors = has_learnt_mirror_images(model),
          period = footprint_of(*model.network).period](const Tensor& pictures) {
    const auto [height, width] = size_of(pictures);
    const auto brought_to = [](const Tensor& x, Pair size) {
      return size_of(x) == size ? x : resize(x, size, {.antialias = true});
    };
    Tensor total;
    for (const double scale : view_scales) {
      const auto scaled = [&](int64_t side) {
        return period * std::max<int64_t>(std::llround(scale * side / period), 1);
      };
      const Tensor seen = brought_to(unit_floats(pictures), {scaled(height), scaled(width)});
      Tensor shares = softmax(logits_of(seen));
      if (mirrors) shares = shares + mirror_image(softmax(logits_of(mirror_image(seen))));
      shares = brought_to(shares, {height, width});
      total = total.defined() ? total + shares : shares;
    }
    return log(total + 1e-30);
  };
}

Footprint footprint_of_logits(const Model& model) {
  Footprint footprint = footprint_of(*model.network);
  if (model.is_multi_scale && footprint.reach)
    footprint.reach = std::llround((*footprint.reach + 4) / view_scales.front());
  return footprint;
}

}  // namespace convoy::detail
