#include "train/training_data.hpp"

namespace convoy::detail {
namespace {

/// Holds samples out: by default, those that the model to go on from has never seen.
TrainingData split_samples(const Recipe& recipe, const Samples& samples) {
  const Settings& settings = recipe.settings;
  HoldOutRecord record{settings.val_fraction.value_or(0.1), settings.split_seed,
                       samples.fingerprint()};
  HoldOutRecord earlier{.fingerprint = -1};
  if (const auto path = recipe.model_file())
    earlier = load_model(*path, {}).hold_out.value_or(earlier);
  const bool knows_data = earlier.fingerprint == record.fingerprint;
  if (knows_data && earlier.fraction > 0 && !settings.val_fraction && settings.split_seed == 0)
    record = earlier;
  const HeldOut split = hold_out(samples, record.fraction, record.seed);
  return {split.train, split.validation, "val", record, knows_data && record != earlier};
}

}  // namespace

TrainingData load_training_data(const Path& path, const Recipe& recipe) {
  const Settings& settings = recipe.settings;
  const DataSource source(path);
  const DataSource other = settings.val ? DataSource(*settings.val) : source;
  const Samples train = source.load(Part::train);
  const std::optional<Part> part = other.validation_part();
  TrainingData data = !settings.val && (!part || settings.val_fraction)
                          ? split_samples(recipe, train)
                          : TrainingData{train,
                                         other.load(part.value_or(Part::train)),
                                         settings.val ? "val" : std::string(to_string(*part)),
                                         {.fingerprint = train.fingerprint()}};
  data.files = source.files();
  for (const Path& file : other.files()) data.files.push_back(file);
  return data;
}

Dataset to_dataset(const Samples& samples, const Preprocessing& preprocessing, Device device) {
  return {preprocessing.frame(samples.pictures).to(device),
          Tensor::from_values({samples.count()}, samples.labels, device),
          preprocessing.normalizer(device)};
}

}  // namespace convoy::detail
