#include "tasks/picture_task.hpp"

#include "convoy/ops.hpp"
#include "tasks/realistic.hpp"

namespace convoy::detail {
namespace {

TaskTraits with_shared_settings(TaskTraits traits) {
  std::ranges::copy(realistic_settings, std::back_inserter(traits.settings));
  if (traits.restores)
    traits.settings.insert(
        traits.settings.end(),
        {"augment.recolour", "augment.transpose", "degrade.blur", "degrade.noise", "degrade.jpeg"});
  return traits;
}

}  // namespace

PictureTask::PictureTask(TaskTraits traits) : Task(with_shared_settings(std::move(traits))) {}

Tensor enlarge(const Tensor& pictures, int64_t scale) {
  if (scale == 1) return pictures;
  return rescale(pictures, static_cast<double>(scale), {Interpolation::bicubic});
}

Tensor within_range(const Tensor& pictures, const PictureOutput& output) {
  return output.is_float ? pictures : clamp(pictures, 0, output.peak);
}

int64_t PictureTask::outputs(const Model& model) const {
  return traits().restores ? model.preprocessing.channels : model.output_scaling.channels();
}

Tensor PictureTask::answer(const Model& model, const Tensor& /*inputs*/,
                           const Tensor& output) const {
  return model.output_scaling.restore(output);
}

void PictureTask::check_request(const Request& asked) const { check_realistic_settings(asked); }

void PictureTask::adapt_input(Preprocessing& input, const SurveyedSamples& train) const {
  if (!traits().restores || train.paired.empty() || input.depth != DType::f32) return;
  // Noise carries floats beyond white, so the clean ones say where that is.
  if (const PictureSummary clean(train.paired_facts); clean.depth == DType::f32) {
    input.float_white = clean.float_white;
    input.peak = clean.peak;
  }
}

void PictureTask::describe_output(Draft& draft) const {
  const SurveyedSamples& train = draft.data.train;
  const bool has_pairs = !train.paired.empty();
  const PictureSummary inputs(train.facts);
  const PictureSummary targets(has_pairs ? train.paired_facts : train.facts);
  Model& model = draft.model;
  model.picture = {.peak = targets.peak,
                   .float_white = targets.float_white,
                   .is_deep = inputs.depth == DType::u8 && targets.depth != DType::u8};
  const bool makes_colours = model.preprocessing.lightness;
  if (targets.has_negatives && makes_colours)
    fail("{} has negative pixels, and colours run from 0 to white", draft.data.path.string());
  // Floats in arrays are usually plain pictures, and those in files measurements.
  const PictureSet& truths = has_pairs ? train.paired : train.pictures;
  model.picture.is_float = targets.depth == DType::f32 && !makes_colours &&
                           (targets.has_negatives || !truths.is_array());
  if (model.picture.is_float && targets.largest_magnitude > 0)
    model.picture.peak = targets.largest_magnitude / targets.float_white;
  const bool restores = traits().restores;
  if (restores && targets.channels > inputs.channels) {
    fail("the targets of {} have more channels than the inputs, which only --task translate learns",
         draft.data.path.string());
  }
  if (restores && !has_pairs) {
    model.output_scaling = model.preprocessing.scaling;
    return;
  }
  const Preprocessing reading{.channels = restores ? inputs.channels : targets.channels,
                              .fit = std::nullopt,
                              .float_white = targets.float_white,
                              .depth = std::nullopt,
                              .fill = has_pairs ? std::vector<double>() : model.preprocessing.fill};
  model.output_scaling =
      measure_scaling(learnt_channels(reading.sample_pixels(truths)), model.picture.is_float);
}

void PictureTask::decide(Draft& draft) const {
  Choices& chosen = draft.chosen;
  decide_on_critic(draft);
  const std::vector<double> none;
  const Degradation degradation{chosen.degrade_blur.value_or(none),
                                chosen.degrade_noise.value_or(none),
                                chosen.degrade_jpeg.value_or(none)};
  if (!degradation.empty()) draft.model.picture.degradation = degradation;
  // Or a model would make up for what is lost from the colours of its few pictures.
  if (!chosen.recolour && !degradation.empty() && draft.data.train.paired.empty() &&
      !draft.model.picture.is_float)
    chosen.recolour = true;
  const auto [height, width] = chosen.size.value_or(draft.model.preprocessing.size);
  if (chosen.transpose == true && height != width)
    draft.given.rethrow({"augment.transpose", "only square patches can be transposed"});
  // Both networks then have textures in more directions to learn from.
  if (!chosen.transpose && chosen.realistic == true && traits().restores && height == width &&
      draft.data.train.paired.empty())
    chosen.transpose = true;
  if (draft.earlier) return;
  const bool keeps_channels = outputs(draft.model) == draft.model.input_type(1).dim(1);
  if (chosen.residual == true && !keeps_channels) {
    draft.given.rethrow(
        {"residual", "the result has other channels than the input, so they cannot be added"});
  }
  if (!chosen.residual && keeps_channels && (chosen.model || draft.backbone))
    chosen.residual = true;
}

/// What has spoilt the input of a pair may have a direction.
Augmentation PictureTask::keeping_meaning(Augmentation wanted, const Draft& draft) const {
  return draft.data.train.paired.empty() ? wanted : Augmentation{};
}

Network PictureTask::build(const RunPlan& plan, Device device) const {
  if (!plan.settings.residual) return record(plan, device);
  // The layers learn only what to change, which is small beside the picture itself.
  return record(plan, device, [&](const Tensor& x, const Tensor& change) {
    plan.model.require_output({change.dtype(), change.shape()});  // or the sum might broadcast it
    return enlarge(x, plan.model.picture.scale) + change * 0.25;
  });
}

Objective PictureTask::objective(const Model& model, const RunPlan& plan, const TrainingData& data,
                                 Device device) const {
  using enum PixelMotion::Kind;
  const auto motion = std::make_shared<PixelMotion>(traits().restores ? copies : pictures);
  const auto paint =
      [this, &model, recolours = plan.settings.recolour, transposes = plan.settings.transpose,
       pass = TrainingPass(model, plan.settings, data.train, device, motion)](const Batch& given) {
        Batch batch = pass.augment(given);
        if (transposes) batch = transposed_by_chance(batch);
        const auto [first, paired] = recolours ? recoloured(batch, model.picture.peak) : batch;
        Attempt attempt{.truth = paired.defined() ? paired : first};
        attempt.target =
            model.output_scaling.normalizer(attempt.truth.device())(learnt_channels(attempt.truth));
        attempt.inputs = spoilt(model, paired.defined() ? first : degrade(model, first));
        attempt.output = pass.forward(attempt.inputs);
        return attempt;
      };
  if (plan.settings.realistic) return realistic_objective(model, plan, device, paint);
  return {[paint](const Batch& given) {
    const Attempt attempt = paint(given);
    return std::vector<NamedLoss>{{"pixel", mean_squared_error(attempt.output, attempt.target)}};
  }};
}

Tensor PictureTask::spoilt(const Model& model, const Tensor& inputs) {
  const PictureOutput& picture = model.picture;
  if (picture.degradation.empty()) return inputs;
  return within_range(picture.degradation(unit_floats(inputs), picture.peak), picture);
}

Tensor PictureTask::baseline(const Model& model, const Tensor& inputs) const {
  const Tensor x = unit_floats(inputs);
  if (outputs(model) == model.preprocessing.channels) return enlarge(x, model.picture.scale);
  return model.output_scaling.restore(zeros(x, outputs(model)));
}

bool PictureTask::keep_pictures_and_pairs(Samples& samples) {
  if (samples.are_masks) samples.paired = {};
  return !samples.pictures.empty();
}

bool PictureTask::keep_clean_pictures(Samples& samples) {
  if (!samples.paired.empty() && !samples.are_masks) samples.pictures = samples.paired;
  samples.paired = {};
  return !samples.pictures.empty();
}

}  // namespace convoy::detail
