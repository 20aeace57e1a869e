#include "model/explainer.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "nn/analysis/features.hpp"

namespace convoy::detail {
namespace {

/// The features times their gradient. Before global pooling, that is Grad-CAM (Selvaraju et al.,
/// 2017). Before other heads, Grad-CAM's mean gradient would lose the place (Draelos and Carin,
/// 2020).
Tensor evidence_in(const Model& model, const TensorFunction& normalize, const Tensor& frame,
                   const Tensor& weights) {
  Network& network = *model.network;
  const std::vector<std::string> maps =
      last_feature_maps(network, model.input_type(1), frame.device());
  if (maps.empty())
    fail("the network has no map of features, so it cannot show where it has looked");
  network.set_training(false);
  const Tensors values = network.forward_with(normalize(frame), maps);
  const Tensors gradients =
      grad(sum(values[0] * weights), Tensors(values.begin() + 1, values.end()));
  Tensor coarse = sum(values[1] * gradients[0], {1}, true);
  if (maps.size() == 1) return coarse;
  // A finer map is too noisy by itself, but tells where within a cell the evidence lies.
  Tensor fine = pad2d(sum(relu(values[2] * gradients[1]), {1}, true), 1, Border::replicate);
  // A stride of 2 leaves a chequered gradient, which this evens out.
  for (int pass = 0; pass < 2; ++pass) fine = avg_pool2d(fine, 2, {.stride = 1});
  return resize(coarse, {fine.dim(2), fine.dim(3)}) * fine;
}

}  // namespace

Explainer::Explainer(const Model& model, Device device)
    : model_(&model),
      device_(device),
      evidence_(
          [&model, normalize = model.normalizer(device)](const Tensor& frame,
                                                         const Tensor& weights) {
            return evidence_in(model, normalize, frame, weights);
          },
          {.deterministic = true}) {}

Tensor Explainer::heat_of(const Tensor& frame, const RowOutputs& row) const {
  const auto evidence = [&](const std::vector<float>& weights) {
    return evidence_(frame.to(device_),
                     Tensor::from_values({1, std::ssize(weights)}, weights, device_))
        .to(Device::cpu());
  };
  return model_->task->heat(*model_, row.answer, row.raw, evidence);
}

Picture Explainer::drawing_of(const Picture& picture, const RowOutputs& row,
                              Drawing::Use use) const {
  constexpr int64_t least_side = 192;
  const Preprocessing& input = model_->preprocessing;
  const Size2 size = size_of(picture.pixels);
  const Box frame =
      FrameMap({.size = size}, input.size, *input.fit, input.crop_fraction).frame_in_picture();
  Drawing drawing(picture, use);
  const auto times = static_cast<float>(drawing.enlarge_to(least_side));
  const Tensor heat = heat_of(input.frame(picture), row);
  const bool is_hot = std::ranges::max(levels_of<float>(heat)) > 0.5F;
  drawing.glow(heat,
               {times * frame.left, times * frame.top, times * frame.right, times * frame.bottom});
  const auto [labels, score] = model_->task->verdict(*model_, row.answer);
  for (const std::string& label : labels)
    drawing.add_to_legend(is_hot ? Drawing::hottest : Colour{128, 128, 128},
                          score ? fmt::format("{} {:.2f}", label, *score) : label);
  return drawing.finish();
}

Tensor heat_of_evidence(const ModelTask::Evidence& evidence,
                        const std::vector<std::vector<float>>& sums) {
  Tensor heat;
  for (const std::vector<float>& weights : sums) {
    const Tensor map = evidence(weights);
    const std::span<float> own = levels_of<float>(map);
    // Where no place speaks for the answer, the least against it stand out.
    const auto [least, most] = std::ranges::minmax(own);
    const float floor = most > 0 ? std::max(least, 0.0F) : least;
    for (float& level : own)
      level = most > floor ? std::max(level - floor, 0.0F) / (most - floor) : 0;
    if (heat.defined())
      std::ranges::transform(own, levels_of<float>(heat), own.begin(), std::ranges::max);
    heat = map;
  }
  return heat;
}

}  // namespace convoy::detail
