#include "tasks/losses.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "convoy/ops.hpp"
#include "data/principal_components.hpp"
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

/// Draws along these have `strength` times the deviation of the pixels' own colours.
Tensor lighting_axes(const Preprocessing& input, const PictureSet& pictures, double strength) {
  if (input.channels > most_components)
    fail<UsageError>("'augment.lighting' takes at most {} channels, not {}", most_components,
                     input.channels);
  std::vector<float> axes;
  for (const auto& [variance, direction] : principal_components(input, pictures, {1, 1})) {
    for (const double part : direction)
      axes.push_back(static_cast<float>(strength * std::sqrt(variance) * part));
  }
  return Tensor::from_values({input.channels, input.channels}, axes);
}

}  // namespace

TrainingPass::TrainingPass(const Model& model, const Settings& settings, const Samples& train,
                           Device device, std::shared_ptr<const TargetMotion> motion)
    : model_(&model),
      augmentation_(settings.augmentation()),
      motion_(std::move(motion)),
      normalize_(model.table ? model.table->expander(device) : model.normalizer(device)) {
  if (settings.lighting > 0)
    lighting_axes_ =
        lighting_axes(model.preprocessing, train.pictures, settings.lighting).to(device);
}

Batch TrainingPass::augment(const Batch& batch) const {
  if (model_->table) return batch;
  const std::vector<double>& means = model_->preprocessing.scaling.mean;
  const double pivot = std::reduce(means.begin(), means.end()) / std::ssize(means);
  return augmented(batch, augmentation_, *motion_, pivot);
}

Tensor TrainingPass::prepared(const Tensor& inputs) const {
  const Tensor x = normalize_(inputs);
  return with_cutout(lighting_axes_.defined() ? with_lighting(x, lighting_axes_) : x,
                     augmentation_);
}

Tensor TrainingPass::forward(const Tensor& inputs) const {
  return (*model_->network)(prepared(inputs));
}

Objective TrainingPass::minimizing(LossFunction loss, const std::vector<SideHead>& sides) const {
  Objective objective;
  std::vector<std::string> values;
  for (const SideHead& side : sides) {
    objective.auxiliaries.push_back(side.head);
    values.push_back(side.value);
  }
  objective.losses = [pass = *this, loss = std::move(loss), sides, values](const Batch& given) {
    const Batch batch = pass.augment(given);
    std::optional<Mixup> mixup;
    if (pass.augmentation_.mixup > 0) mixup.emplace(pass.augmentation_.mixup, batch.inputs);
    const Tensor x = pass.prepared(batch.inputs);
    const Tensors outputs =
        pass.model_->network->forward_with(mixup ? mixup->blend(x, mixup->swapped(x)) : x, values);
    const auto judged = [&](const LossFunction& judge, const Tensor& output) {
      const Tensor own = judge(output, batch.targets);
      return mixup ? mixup->blend(own, judge(output, mixup->swapped(batch.targets))) : own;
    };
    std::vector<NamedLoss> losses{{sides.empty() ? "loss" : "main", judged(loss, outputs.front())}};
    for (size_t k = 1; const auto& [head, value, judge] : sides)
      losses.push_back({head.name, judged(judge, (*head.network)(outputs[k++])), head.name, true});
    return losses;
  };
  return objective;
}

optim::Rule rule_of(const Settings& settings, double rate) {
  const double decay = settings.weight_decay;
  const optim::Adam usual;
  const double beta1 = settings.betas.empty() ? usual.beta1 : settings.betas[0];
  const double beta2 = settings.betas.empty() ? usual.beta2 : settings.betas[1];
  switch (settings.optimizer) {
    case OptimizerName::sgd: return optim::Sgd{rate, settings.momentum, settings.nesterov, decay};
    case OptimizerName::adamw:
      return optim::AdamW{.rate = rate, .beta1 = beta1, .beta2 = beta2, .weight_decay = decay};
    case OptimizerName::adagrad: return optim::Adagrad{.rate = rate, .weight_decay = decay};
    case OptimizerName::rmsprop: return optim::RmsProp{.rate = rate, .weight_decay = decay};
    case OptimizerName::muon:
      return optim::Muon{.rate = rate, .momentum = settings.momentum, .weight_decay = decay};
    case OptimizerName::adam: break;
  }
  return optim::Adam{.rate = rate, .beta1 = beta1, .beta2 = beta2, .weight_decay = decay};
}

Tensor one_hot(const Tensor& labels, int64_t classes) {
  std::vector<float> places(classes);
  std::iota(places.begin(), places.end(), 0);
  Shape shape(labels.rank(), 1);
  shape[1] = classes;
  return apply_op(IsEqual{}, labels.to(DType::f32),
                  Tensor::from_values(shape, places, labels.device()));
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
  const Tensor labels = masks.to(DType::f32);
  const Tensor truth = one_hot(labels, logits.dim(1));
  // Ignored pixels have a value above every class.
  const Tensor guess = softmax(logits) * clamp01(static_cast<double>(logits.dim(1)) - labels);
  const Axes pixels{0, 2, 3};
  // One pixel's worth keeps the ratio finite for a class that the batch lacks.
  return 1 - mean((2 * sum(guess * truth, pixels) + 1) / (sum(guess + truth, pixels) + 1));
}

}  // namespace convoy::detail
