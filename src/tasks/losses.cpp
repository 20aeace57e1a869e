#include "tasks/losses.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/binary.hpp"

namespace convoy::detail {
namespace {

/// By the square root of their rarity: the full ratio would paint rare classes far too wide.
Tensor weights_of_classes(const std::vector<int64_t>& pixels, Device device) {
  const auto largest = static_cast<double>(std::ranges::max(pixels));
  std::vector<float> weights;
  weights.reserve(pixels.size());
  for (const int64_t count : pixels) {
    weights.push_back(
        static_cast<float>(count > 0 ? std::sqrt(largest / static_cast<double>(count)) : 1));
  }
  return Tensor::from_values({std::ssize(weights)}, weights, device);
}

}  // namespace

TrainingPass::TrainingPass(const Model& model, const Settings& settings, Device device,
                           std::shared_ptr<const TargetMotion> motion)
    : model_(&model),
      augmentation_(settings.augmentation()),
      motion_(std::move(motion)),
      normalize_(model.table ? model.table->expander(device) : model.normalizer(device)) {}

Batch TrainingPass::augment(const Batch& batch) const {
  if (model_->table) return batch;
  const std::vector<double>& means = model_->preprocessing.scaling.mean;
  const double pivot = std::reduce(means.begin(), means.end()) / std::ssize(means);
  return augmented(batch, augmentation_, *motion_, pivot);
}

Tensor TrainingPass::forward(const Tensor& inputs) const {
  return (*model_->network)(with_cutout(normalize_(inputs), augmentation_));
}

Objective TrainingPass::minimizing(LossFunction loss) const {
  return {[pass = *this, loss = std::move(loss)](const Batch& given) {
    const Batch batch = pass.augment(given);
    return std::vector<NamedLoss>{{"loss", loss(pass.forward(batch.inputs), batch.targets)}};
  }};
}

Tensor smoothed_bce(const Tensor& logits, const Tensor& targets, double smoothing, double centre) {
  return bce_with_logits(logits, targets * (1 - smoothing) + smoothing * centre);
}

LossFunction pixel_cross_entropy(double smoothing, const std::vector<int64_t>& pixels,
                                 Device device) {
  const CrossEntropyOptions options{smoothing, MaskFormat::ignored_class,
                                    pixels.empty() ? Tensor() : weights_of_classes(pixels, device)};
  return [options](const Tensor& logits, const Tensor& masks) {
    const Tensor labels = reshape(masks.to(DType::i64), {masks.dim(0), masks.dim(2), masks.dim(3)});
    return softmax_cross_entropy(logits, labels, options);
  };
}

Tensor dice_loss(const Tensor& logits, const Tensor& masks) {
  std::vector<float> classes(logits.dim(1));
  std::iota(classes.begin(), classes.end(), 0);
  const Tensor labels = masks.to(DType::f32);
  const Tensor truth = apply_op(
      IsEqual{}, labels, Tensor::from_values({1, logits.dim(1), 1, 1}, classes, logits.device()));
  // Ignored pixels have a value above every class.
  const Tensor guess = softmax(logits) * clamp01(static_cast<double>(logits.dim(1)) - labels);
  const Axes pixels{0, 2, 3};
  // One pixel's worth keeps the ratio finite for a class that the batch lacks.
  return 1 - mean((2 * sum(guess * truth, pixels) + 1) / (sum(guess + truth, pixels) + 1));
}

}  // namespace convoy::detail
