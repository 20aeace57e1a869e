#include "train/new_model.hpp"

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "graph/generator.hpp"
#include "model/picture_task.hpp"
#include "model/predictor.hpp"
#include "nn/analysis/head.hpp"
#include "zoo/networks.hpp"

namespace convoy::detail {
namespace {

void measure_picture_output(Model& model, const TrainingData& data) {
  const SurveyedSamples& train = data.train;
  const PictureSummary inputs(train.facts);
  const bool has_targets = !train.paired.empty() && data.task != Task::segment;
  const PictureSummary targets(has_targets ? train.paired_facts : train.facts);
  model.picture = {.scale = data.scale,
                   .peak = targets.peak,
                   .float_white = targets.float_white,
                   .is_deep = inputs.depth == DType::u8 && targets.depth != DType::u8};
  if (data.task == Task::segment) return;
  if (targets.has_negatives) {
    fail("{} has negative pixels; the pictures that a model makes run from 0 to white",
         data.path.string());
  }
  const bool restores = restores_pictures(data.task);
  if (restores && targets.channels > inputs.channels) {
    fail("the targets of {} have more channels than the inputs, which only --task translate learns",
         data.path.string());
  }
  if (restores && !has_targets) {
    model.output_scaling = model.preprocessing.scaling;
    return;
  }
  const Preprocessing reading{.channels = restores ? inputs.channels : targets.channels,
                              .fit = std::nullopt,
                              .float_white = targets.float_white,
                              .depth = std::nullopt};
  const Tensor sample = reading.sample_pixels(has_targets ? train.paired : train.pictures);
  model.output_scaling = measure_scaling(has_targets ? sample : colours_of(sample));
}

void measure_output(Model& model, const Settings& settings, const TrainingData& data) {
  const SurveyedSamples& train = data.train;
  if (answers_by_pixel(data.task)) measure_picture_output(model, data);
  if (data.task == Task::classify) model.names = train.labels.names;
  if (data.task == Task::regress) {
    model.names = train.numbers.names;
    model.output_scaling = Scaling::of(train.numbers.values, model.outputs());
  }
  if (data.task == Task::segment) {
    model.masks = train.masks.format(settings.columns().ignore);
    model.names = model.masks.class_names();
  }
}

[[noreturn]] void refuse_lone_class(const Recipe& recipe, const TrainingData& data) {
  if (recipe.settings.classes)
    recipe.given.rethrow(
        {"classes", "it takes two names or more, and a file has one on each line"});
  if (const auto& column = data.train.target_column) {
    fail("{} has only one class in the column '{}'; give --target to predict another",
         data.path.string(), *column);
  }
  fail("{} has only one class; for a task without classes, give --task", data.path.string());
}

/// Everything but the network.
Model measure_model(const Settings& settings, const TrainingData& data) {
  Model model{.task = data.task, .table = data.table};
  if (settings.input.size)
    model.preprocessing =
        measure_preprocessing(data.train, data.task, *settings.input.size, settings.input.fit);
  measure_output(model, settings, data);
  return model;
}

/// It shares its network with the earlier model, but has yet to get its head.
Model for_other_outputs(const Model& earlier, const Settings& settings, const TrainingData& data) {
  Model model{data.task, earlier.network, earlier.table, earlier.preprocessing};
  // A crop suits the pictures that the network has learnt. Of the new ones, all may matter.
  if (model.preprocessing.fit) model.preprocessing.fit = Fit::pad;
  model.preprocessing.crop_fraction = 1;
  measure_output(model, settings, data);
  return model;
}

/// A run that trained on patches of the one size could not be scored afterwards.
void require_any_size(Model model, Device device) {
  for (int64_t& side : model.preprocessing.size) side *= 2;
  try {
    model.validate(device);
  } catch (const ShapeError&) {
    fail("the network takes pictures of one size alone; export it with a free height and width");
  }
}

void add_network(Model& model, const Recipe& recipe, Device device) {
  const Settings& settings = recipe.settings;
  const auto module =
      settings.model ? make_named_network(*settings.model, model.outputs(), model.picture.scale)
                     : build_layer_list(recipe.layers, model.outputs());
  const SeedScope seeded(settings.seed);
  const auto record = [&](const Network::Finish& finish) {
    model.network =
        std::make_shared<Network>(Network::record(*module, model.input_type(2), device, finish));
  };
  try {
    record({});
  } catch (const ShapeError& error) {
    if (settings.model != "unet" || !answers_by_pixel(model.task)) throw;
    fail<ShapeError>("the sides of --size must be multiples of 8 for unet: {}", error.what());
  }
  const bool changes_pictures =
      makes_pictures(model.task) && model.outputs() == model.input_type(1).dim(1);
  if (settings.residual == true && !changes_pictures)
    recipe.given.rethrow(
        {"residual", "the result has other channels than the input, so they cannot be added"});
  if (!changes_pictures || !settings.residual.value_or(settings.model.has_value())) return;
  model.validate(device);  // before a sum can broadcast a result of the wrong shape
  // The layers learn only what to change, which is small beside the picture itself.
  record([scale = model.picture.scale](const Tensor& x, const Tensor& change) {
    return enlarge(x, scale) + change * 0.25;
  });
}

}  // namespace

Preprocessing measure_preprocessing(const SurveyedSamples& samples, Task task, Size2 size,
                                    std::optional<Fit> fit) {
  const PictureSummary pictures(samples.facts);
  const bool lightness = task == Task::colorize;
  if (lightness && pictures.channels != 3)
    fail("there are no colour pictures to learn colours from");
  Preprocessing preprocessing{
      .channels = pictures.channels,
      .size = size,
      .fit = answers_by_pixel(task) ? std::nullopt : std::optional(fit.value_or(Fit::pad)),
      .float_white = pictures.float_white,
      .lightness = lightness,
      .peak = pictures.peak,
      .depth = pictures.depth};
  if (restores_pictures(task) && !samples.paired.empty() && pictures.depth == DType::f32) {
    // Noise carries floats beyond white, so the clean ones say where that is.
    if (const PictureSummary clean(samples.paired_facts); clean.depth == DType::f32) {
      preprocessing.float_white = clean.float_white;
      preprocessing.peak = clean.peak;
    }
  }
  const Tensor sample = preprocessing.sample_pixels(samples.pictures);
  preprocessing.scaling = measure_scaling(lightness ? lightness_of(sample) : sample);
  return preprocessing;
}

Model prepare_model(const Recipe& recipe, const TrainingData& data,
                    const std::optional<Model>& earlier, bool gets_new_head, Device device) {
  const Settings& settings = recipe.settings;
  if (earlier) require_inputs_for(*earlier, data.train, data.path.string());
  Model model = earlier && !gets_new_head ? *earlier : Model{};
  if (gets_new_head) model = for_other_outputs(*earlier, settings, data);
  if (!earlier) model = measure_model(settings, data);
  require_inputs_for(model, data.validation, "the validation data");
  if (settings.classes) model.names = *settings.classes;
  ModelOverrides{.input = settings.input}.apply_to(model);
  if (settings.noise) model.picture.noise = {settings.noise->front(), settings.noise->back()};
  if (model.task == Task::classify && model.names.size() < 2) refuse_lone_class(recipe, data);
  if (earlier && settings.ignore && model.task == Task::segment &&
      data.train.masks.format(*settings.ignore).ignored != model.masks.ignored) {
    recipe.given.rethrow({"ignore", "the model to go on from ignores other values"});
  }
  if (!earlier) add_network(model, recipe, device);
  if (gets_new_head) {
    const SeedScope seeded(settings.seed);
    replace_head(*model.network, model.outputs());
  }
  model.validate(device);
  if (earlier && earlier->recipe.empty() && answers_by_pixel(model.task))
    require_any_size(model, device);

  return model;
}

}  // namespace convoy::detail
