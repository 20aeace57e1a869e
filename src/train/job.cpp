#include "train/job.hpp"

#include <algorithm>
#include <cmath>
#include <future>

#include "convoy/ops.hpp"
#include "graph/backend.hpp"
#include "graph/errors.hpp"
#include "graph/generator.hpp"
#include "graph/trace.hpp"
#include "nn/named_networks.hpp"
#include "ops/sampling.hpp"
#include "train/training_data.hpp"

namespace convoy::detail {
namespace {

/// A model to go on from, or a new one. Either way the training pictures come out framed for it.
Model prepare_model(const Recipe& recipe, Samples& train, Device device) {
  const Settings& settings = recipe.settings;
  const bool continues = recipe.model_file().has_value();
  Model model;
  if (continues) {
    model = load_model(*recipe.model_file(), device);
    if (settings.classes) model.classes = *settings.classes;
  } else {
    model.classes = settings.classes.value_or(numbered_classes(train.class_count()));
    model.preprocessing = {train.pictures.dim(1), train.pictures.dim(2), train.pictures.dim(3)};
  }
  Preprocessing& preprocessing = model.preprocessing;
  if (settings.size)
    std::tie(preprocessing.height, preprocessing.width) = std::tuple_cat(*settings.size);
  if (settings.fit) preprocessing.fit = *settings.fit;
  if (settings.shift >= std::max(preprocessing.height, preprocessing.width)) {
    recipe.given.rethrow(
        {"augment.shift", fmt::format("a shift of {} moves a {}x{} picture out of its frame",
                                      settings.shift, preprocessing.height, preprocessing.width)});
  }
  train.pictures = preprocessing.frame(train.pictures);

  if (!continues) {
    preprocessing.measure(train.pictures);
    const auto outputs = std::ssize(model.classes);
    const auto module = settings.model ? make_named_network(*settings.model, outputs)
                                       : build_layer_list(recipe.layers, outputs);
    const SeedScope seeded(settings.seed);
    model.network =
        std::make_shared<Network>(Network::record(*module, model.input_type(2), device));
  }
  model.validate(device);
  model.recipe = recipe.to_toml();
  return model;
}

Dataset augmented(Dataset data, const Settings& settings) {
  if (settings.shift == 0 && !settings.flip) return data;
  data.transform = [normalize = data.transform, shift = settings.shift,
                    flip = settings.flip](const Tensor& pictures) {
    Trace& trace = *Trace::current();
    return normalize(apply_op(ShiftAndFlip{shift, flip, trace.next_stream()}, pictures,
                              trace.clock(pictures.device())));
  };
  return data;
}

/// It takes logits, so the network loses a final activation.
Loss classification_loss(const Model& model, const Settings& settings, Device device) {
  const double smoothing = settings.label_smoothing;
  if (model.network->expose_logits() == Network::Output::logits) {
    return [=](const Tensor& logits, const Tensor& labels) {
      return softmax_cross_entropy(logits, labels, {.label_smoothing = smoothing});
    };
  }
  const auto classes = std::ssize(model.classes);
  const Tensor targets =
      eye(classes, DType::f32, device) * (1 - smoothing) + smoothing / static_cast<double>(classes);
  return [=](const Tensor& logits, const Tensor& labels) {
    return bce_with_logits(logits, apply_op(TakeRows{}, targets, labels));
  };
}

void announce(const TrainingJob& job, const TrainingData& data, const Model& model, Device device,
              const FitOptions& options) {
  const Settings& settings = job.recipe.settings;
  const Preprocessing& input = model.preprocessing;
  job.say(fmt::format("data     {} {} pictures of {}x{} in {} classes; {} {} to score on",
                      data.train.count(), input.channels == 1 ? "grey" : "colour", input.height,
                      input.width, model.classes.size(), data.validation.count(),
                      data.hold_out.fraction > 0 ? "held out" : data.split + " pictures"));
  int64_t weights = 0;
  for (const nn::NamedTensor& parameter : model.network->parameters())
    weights += parameter.tensor.size();
  job.say(fmt::format("network  {}, with {} parameters to train",
                      settings.model.value_or("from the recipe"), weights));
  job.say(fmt::format(
      "run      {} in batches of {}; {} at rate {}{}{}",
      settings.steps ? fmt::format("{} steps", options.steps)
                     : fmt::format("{} epoch{}", options.epochs, options.epochs == 1 ? "" : "s"),
      std::min(options.batch, data.train.count()),
      names_of(settings.optimizer).at(static_cast<size_t>(settings.optimizer)),
      settings.lr.value_or(0), settings.flip ? "; flips" : "",
      settings.shift > 0 ? "; shifts" : ""));
  job.say(fmt::format("device   {} ({}), in {}", device, backend_of(device).description(),
                      options.compile.bfloat16 ? "bf16" : "f32"));
  if (const auto reason = job.device == "auto" ? why_the_gpu_is_unused() : std::nullopt) {
    job.say("warning  " + *reason);
  }
  if (data.is_tainted)
    job.say("warning  the starting model has trained on samples that this run holds out");
}

}  // namespace

TrainingResult run_training(const TrainingJob& job) {
  const Settings& settings = job.recipe.settings;
  require_writable(job.output);
  if (settings.weights) require_distinct(job.output, *settings.weights);
  if (job.recipe.model_file()) require_distinct(job.output, *job.recipe.model_file());
  std::future<TrainingData> loading =
      std::async(std::launch::async, [&] { return load_training_data(job.data, job.recipe); });
  const Device device = Device::parse(job.device);
  backend_of(device);
  FitOptions options = settings.fit_options(device);
  options.callback = job.on_progress;
  TrainingData data = loading.get();
  for (const Path& file : data.files) require_distinct(job.output, file);

  Model model = prepare_model(job.recipe, data.train, device);
  model.hold_out = data.hold_out;
  require_known_labels(data.train, model, job.data.string());
  require_known_labels(data.validation, model, "the validation data");
  if (model.classes.size() < 2) fail("{} has only one class", job.data.string());
  if (settings.weights) {
    const std::vector<std::string> unused = load_weights(*settings.weights, *model.network);
    if (!unused.empty()) job.say(fmt::format("unused   {}", fmt::join(unused, ", ")));
  }
  const Loss loss = classification_loss(model, settings, device);
  if (settings.freeze) model.network->freeze_through(*settings.freeze);
  announce(job, data, model, device, options);

  const Progress progress =
      fit(*model.network, augmented(to_dataset(data.train, model.preprocessing, device), settings),
          loss, options);
  if (progress.skipped_steps > 0) {
    job.say(fmt::format("warning  {} steps were skipped, as they were not finite",
                        progress.skipped_steps));
  }
  const Evaluation evaluation = evaluate(model, device, {data.validation}, data.split);
  if (!std::isfinite(evaluation.loss)) {
    fail("training diverged: the model's scores are not finite; try a lower learning rate");
  }
  save_model(job.output, model);
  return {device, progress, evaluation};
}

}  // namespace convoy::detail
