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

namespace convoy::detail {
namespace {

struct JobData {
  Samples train;
  Samples validation;
  std::string split;
  HoldOutRecord hold_out;
  /// Whether the model that the run goes on from has trained on some of `validation`.
  bool is_tainted = false;
};

/// Holds samples out: by default, those that the model to go on from has never seen.
JobData split_data(const Recipe& recipe, const Samples& samples) {
  const Settings& settings = recipe.settings;
  HoldOutRecord record{settings.val_fraction.value_or(0.1), settings.split_seed,
                       samples.fingerprint()};
  const auto earlier =
      recipe.model_file() ? load_model(*recipe.model_file(), {}).hold_out : std::nullopt;
  const bool knows_data = earlier && earlier->fingerprint == record.fingerprint;
  if (knows_data && earlier->fraction > 0 && !settings.val_fraction && settings.split_seed == 0)
    record = *earlier;
  const HeldOut split = hold_out(samples, record.fraction, record.seed);
  return {split.train, split.validation, "val", record, knows_data && record != *earlier};
}

JobData load_data(const TrainingJob& job) {
  const Settings& settings = job.recipe.settings;
  const DataSource source(job.data);
  const DataSource other = settings.val ? DataSource(*settings.val) : source;
  for (const DataSource* used : {&source, &other}) {
    for (const Path& file : used->files()) require_distinct(job.output, file);
  }
  const Samples train = source.load(Part::train);
  const std::optional<Part> part = other.validation_part();
  if (!settings.val && (!part || settings.val_fraction)) return split_data(job.recipe, train);
  return {train,
          other.load(part.value_or(Part::train)),
          settings.val ? "val" : std::string(to_string(*part)),
          {.fingerprint = train.fingerprint()}};
}

std::vector<std::string> class_names(const Settings& settings, const Samples& train) {
  if (settings.classes) return *settings.classes;
  std::vector<std::string> names(train.class_count());
  for (size_t label = 0; label < names.size(); ++label) names[label] = std::to_string(label);
  return names;
}

/// A model to go on from, or a new one. Either way the training pictures come out framed for it.
Model prepare_model(const Recipe& recipe, Samples& train, Device device) {
  const Settings& settings = recipe.settings;
  const bool continues = recipe.model_file().has_value();
  Model model;
  if (continues) {
    model = load_model(*recipe.model_file(), device);
    if (settings.classes) model.classes = *settings.classes;
  } else {
    model.classes = class_names(settings, train);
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

Dataset place_on_device(const Samples& train, const Model& model, const Settings& settings,
                        Device device) {
  const auto transform = [normalize = model.preprocessing.normalizer(device),
                          shift = settings.shift, flip = settings.flip](const Tensor& pictures) {
    if (shift == 0 && !flip) return normalize(pictures);
    Trace& trace = *Trace::current();
    return normalize(apply_op(ShiftAndFlip{shift, flip, trace.next_stream()}, pictures,
                              trace.clock(pictures.device())));
  };
  return {train.pictures.to(device), Tensor::from_values({train.count()}, train.labels, device),
          transform};
}

void announce(const TrainingJob& job, const JobData& data, const Model& model, Device device,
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
  std::future<JobData> loading = std::async(std::launch::async, load_data, std::cref(job));
  const Device device = Device::parse(job.device);
  backend_of(device);
  FitOptions options = settings.fit_options(device);
  options.callback = job.on_progress;
  JobData data = loading.get();

  Model model = prepare_model(job.recipe, data.train, device);
  model.hold_out = data.hold_out;
  require_known_labels(data.train, model, job.data.string());
  require_known_labels(data.validation, model, "the validation data");
  if (model.classes.size() < 2) fail("{} has only one class", job.data.string());
  if (settings.weights) {
    const std::vector<std::string> unused = load_weights(*settings.weights, *model.network);
    if (!unused.empty()) job.say(fmt::format("unused   {}", fmt::join(unused, ", ")));
  }
  if (settings.freeze) model.network->freeze_through(*settings.freeze);
  announce(job, data, model, device, options);

  const auto loss = [&](const Tensor& logits, const Tensor& labels) {
    return softmax_cross_entropy(logits, labels, {.label_smoothing = settings.label_smoothing});
  };
  const Progress progress =
      fit(*model.network, place_on_device(data.train, model, settings, device), loss, options);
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
