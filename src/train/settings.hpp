#pragma once

#include <optional>
#include <string>
#include <vector>

#include "convoy/fit.hpp"
#include "data/tables/table_format.hpp"
#include "model/overrides.hpp"
#include "ops/update.hpp"

namespace convoy::detail {

enum class OptimizerName : uint8_t { sgd, adam, adamw, adagrad, rmsprop };
inline std::vector<std::string_view> names_of(OptimizerName) {
  return {"sgd", "adam", "adamw", "adagrad", "rmsprop"};
}

enum class PrecisionName : uint8_t { f32, bf16 };
inline std::vector<std::string_view> names_of(PrecisionName) { return {"f32", "bf16"}; }

struct Augmentation {
  bool flip = false;
  int64_t shift = 0;
  double crop = 1;
  double colour = 0;
  int64_t cutout = 0;

  friend bool operator==(const Augmentation&, const Augmentation&) = default;
};

/// Everything that a run can be told, under the keys of a recipe. docs/recipes.md explains each.
struct CONVOY_EXPORT Settings {
  std::optional<Task> task;
  std::optional<std::string> model;
  std::optional<std::string> weights;
  std::optional<std::string> freeze;
  std::optional<bool> residual;
  std::optional<std::vector<std::string>> classes;

  std::optional<std::string> val;
  std::optional<double> val_fraction;
  int64_t split_seed = 0;
  PreprocessingChoices input;
  bool skip_bad = false;
  std::optional<bool> balance;
  std::optional<int64_t> patches_per_read;
  std::optional<int64_t> data_memory;
  Augmentation augment;

  std::optional<int64_t> scale;
  std::optional<std::vector<double>> noise;
  std::optional<std::string> target;
  std::optional<std::string> id;
  std::optional<std::vector<std::string>> ignore;
  std::optional<std::vector<std::string>> categorical;
  TextChoices text;

  std::optional<int64_t> epochs;
  std::optional<int64_t> steps;
  int64_t batch = 128;
  OptimizerName optimizer = OptimizerName::adam;
  std::optional<double> lr;
  double momentum = 0.9;
  bool nesterov = true;
  double weight_decay = 0;
  double max_gradient_norm = 0;
  double weight_clip = 0;
  double average_decay = 0;
  std::optional<bool> keep_best;
  double warmup = 0.2;
  Decay decay = Decay::linear;
  double label_smoothing = 0;
  int64_t seed = 0;
  std::optional<PrecisionName> precision;
  bool deterministic = false;
  bool local_batch_norm = false;

  void attributes(auto& visit) {
    visit("task", task);
    visit("model", model);
    visit("weights", weights);
    visit("freeze", freeze);
    visit("residual", residual);
    visit("classes", classes);
    visit("val", val);
    visit("val_fraction", val_fraction);
    visit("split_seed", split_seed);
    input.attributes(visit);
    visit("skip_bad", skip_bad);
    visit("balance", balance);
    visit("patches_per_read", patches_per_read);
    visit("data_memory", data_memory);
    visit("augment.flip", augment.flip);
    visit("augment.shift", augment.shift);
    visit("augment.crop", augment.crop);
    visit("augment.colour", augment.colour);
    visit("augment.cutout", augment.cutout);
    visit("scale", scale);
    visit("noise", noise);
    visit("target", target);
    visit("id", id);
    visit("ignore", ignore);
    visit("categorical", categorical);
    text.attributes(visit);
    visit("epochs", epochs);
    visit("steps", steps);
    visit("batch", batch);
    visit("optimizer", optimizer);
    visit("lr", lr);
    visit("momentum", momentum);
    visit("nesterov", nesterov);
    visit("weight_decay", weight_decay);
    visit("max_gradient_norm", max_gradient_norm);
    visit("weight_clip", weight_clip);
    visit("average_decay", average_decay);
    visit("keep_best", keep_best);
    visit("warmup", warmup);
    visit("decay", decay);
    visit("label_smoothing", label_smoothing);
    visit("seed", seed);
    visit("precision", precision);
    visit("deterministic", deterministic);
    visit("local_batch_norm", local_batch_norm);
  }

  /// Throws an AttributeError for a value that is out of range.
  void validate() const;
  /// Throws an AttributeError for a setting that this kind of job would not use.
  void require_relevant(Task chosen, bool has_table, bool has_columns) const;
  [[nodiscard]] ColumnChoices columns() const;
  /// Gives the rate and the length of the run their defaults, and has reads fill a batch.
  void complete();
  /// Without a callback. Throws for a precision that the device lacks.
  [[nodiscard]] FitOptions fit_options(Device device, const Communicator& ranks) const;
};

/// By default, GPUs train in bfloat16.
CONVOY_EXPORT bool uses_bfloat16(std::optional<PrecisionName> precision, Device device);

}  // namespace convoy::detail
