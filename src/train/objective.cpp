#include "train/objective.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "model/picture_task.hpp"
#include "ops/augment.hpp"
#include "ops/binary.hpp"

namespace convoy::detail {
namespace {

int64_t next_stream() { return Trace::current()->next_stream(); }

template <class Change>
Tensor at_random(Change change, const Tensor& pictures) {
  change.first = Trace::current()->first_draw(pictures.dim(0));
  return apply_op(change, pictures, Trace::current()->clock(pictures.device()));
}

/// All but the cutout, which follows normalization so that it leaves the mean colour.
Batch augmented(Batch batch, const Augmentation& augment, const Model& model) {
  const bool has_pairs = answers_by_pixel(model.task) && batch.targets.defined();
  const auto change = [&]<class Change>(
                          const Change& of_inputs,
                          const std::type_identity_t<std::optional<Change>>& of_targets) {
    batch.inputs = at_random(of_inputs, batch.inputs);
    if (has_pairs && of_targets) batch.targets = at_random(*of_targets, batch.targets);
  };
  if (augment.crop < 1) {
    const int64_t stream = next_stream();
    change(ResizedCrop{augment.crop, false, stream},
           ResizedCrop{augment.crop, model.task == Task::segment, stream});
  }
  if (augment.shift > 0 || augment.flip) {
    const ShiftAndFlip move{augment.shift, augment.flip, next_stream()};
    change(move, move);
  }
  if (augment.colour > 0) {
    const std::vector<double>& means = model.preprocessing.scaling.mean;
    const double pivot = std::reduce(means.begin(), means.end()) / std::ssize(means);
    const JitterColours jitter{augment.colour, pivot, next_stream()};
    change(jitter, restores_pictures(model.task) ? std::optional(jitter) : std::nullopt);
  }
  return batch;
}

Loss classification_loss(const Model& model, double smoothing, Device device) {
  if (model.network->expose_logits() == Network::Output::logits) {
    return [=](const Tensor& logits, const Tensor& labels) {
      return softmax_cross_entropy(logits, labels, {.label_smoothing = smoothing});
    };
  }
  const int64_t classes = model.outputs();
  std::vector<float> places(classes);
  std::iota(places.begin(), places.end(), 0);
  return [=, places = Tensor::from_values({classes}, places, device)](const Tensor& logits,
                                                                      const Tensor& labels) {
    const Tensor one_hot =
        apply_op(IsEqual{}, reshape(labels.to(DType::f32), {labels.dim(0), 1}), places);
    return bce_with_logits(logits,
                           one_hot * (1 - smoothing) + smoothing / static_cast<double>(classes));
  };
}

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

Loss segmentation_loss(const Model& model, const TrainingData& data, const Settings& settings,
                       Device device) {
  model.network->expose_logits();
  const std::vector<int64_t> pixels = data.train.masks.tally(model.masks).pixels;
  const CrossEntropyOptions options{
      settings.label_smoothing, MaskFormat::ignored_class,
      settings.balance == true ? weights_of_classes(pixels, device) : Tensor()};
  return [options](const Tensor& logits, const Tensor& masks) {
    const Tensor labels = reshape(masks.to(DType::i64), {masks.dim(0), masks.dim(2), masks.dim(3)});
    return softmax_cross_entropy(logits, labels, options);
  };
}

}  // namespace

Objective make_objective(const Model& model, const TrainingData& data, const Settings& settings,
                         Device device) {
  const TensorFunction normalize =
      model.table ? model.table->expander(device) : model.normalizer(device);
  const auto answer = [&model, normalize, side = settings.augment.cutout](const Tensor& inputs) {
    const Tensor x = normalize(inputs);
    return (*model.network)(side > 0 ? at_random(Cutout{side, next_stream()}, x) : x);
  };

  if (makes_pictures(model.task)) {
    return [&model, answer, augment = settings.augment,
            task = PictureTask(model, device)](const Batch& given) {
      const auto [pictures, paired] = augmented(given, augment, model);
      return mean_squared_error(answer(paired.defined() ? pictures : task.degrade(pictures)),
                                task.target_for(paired.defined() ? paired : pictures));
    };
  }
  Loss loss = mean_squared_error;
  if (model.task == Task::classify)
    loss = classification_loss(model, settings.label_smoothing, device);
  if (model.task == Task::segment) loss = segmentation_loss(model, data, settings, device);
  return [&model, answer, loss, augment = settings.augment](const Batch& given) {
    const Batch batch = augmented(given, augment, model);
    return loss(answer(batch.inputs), batch.targets);
  };
}

}  // namespace convoy::detail
