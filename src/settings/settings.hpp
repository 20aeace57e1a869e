// Everything that Convoy can be told about a run or a model. A setting is a field here and a row in
// settings.cpp, from which its key in recipes, its flag, its range and its help all follow.
#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "data/augment/augment.hpp"
#include "data/preprocessing.hpp"
#include "nn/recipe.hpp"
#include "ops/update.hpp"
#include "zoo/heads.hpp"

namespace convoy::detail {

/// A task's place in the registry, which gives the names: src/tasks/registry.cpp.
enum class TaskId : uint8_t {};
std::vector<std::string_view> names_of(TaskId);

enum class OptimizerName : uint8_t { sgd, adam, adamw, adagrad, rmsprop, muon };
inline std::vector<std::string_view> names_of(OptimizerName) {
  return {"sgd", "adam", "adamw", "adagrad", "rmsprop", "muon"};
}

enum class PrecisionName : uint8_t { f32, bf16 };
inline std::vector<std::string_view> names_of(PrecisionName) { return {"f32", "bf16"}; }

template <template <class> class Field>
struct SettingFields {
  using Texts = std::vector<std::string>;
  using Reals = std::vector<double>;

  Field<TaskId> task{};

  Field<std::string> model{}, weights{}, freeze{};
  Field<HeadName> head{};
  Field<bool> residual{}, init_whiten{}, init_identity{};
  Field<double> stochastic_depth{};

  Field<std::string> encoding{};
  Field<DecimalMark> decimal{};
  Field<std::string> inputs{}, targets{}, label{}, group{};
  Field<std::string> val{};
  Field<double> val_fraction{};
  Field<int64_t> split_seed{};
  Field<Size2> size{}, window{};
  Field<Fit> fit{};
  Field<FrameFilter> filter{};
  Field<double> crop_fraction{};
  Field<Reals> mean{}, deviation{};
  Field<bool> skip_bad{};
  Field<int64_t> patches_per_read{}, data_memory{};

  Field<Texts> classes{};
  Field<bool> balance{};
  Field<double> dice{};
  Field<int64_t> scale{};
  Field<Reals> noise{};
  Field<std::string> target{}, id{};
  Field<Texts> ignore{}, categorical{};
  Field<Reals> output_mean{}, output_deviation{};
  Field<double> threshold{};
  Field<int64_t> code{};
  Field<Reals> degrade_blur{}, degrade_noise{}, degrade_jpeg{};
  Field<bool> realistic{};
  Field<double> pixel_loss{}, adversarial_loss{}, perceptual_loss{};
  Field<double> critic_start{}, critic_lr{}, critic_noise{};

  Field<bool> flip{}, transpose{}, recolour{};
  Field<int64_t> shift{}, cutout{};
  Field<double> crop{}, colour{}, rotate{}, lighting{}, mixup{}, mosaic{};
  Field<Reals> zoom{};

  Field<int64_t> epochs{}, steps{}, batch{};
  Field<double> time{};
  Field<OptimizerName> optimizer{};
  Field<double> lr{}, head_lr{}, momentum{};
  Field<bool> nesterov{};
  Field<Reals> betas{};
  Field<double> weight_decay{}, max_gradient_norm{}, weight_clip{}, average_decay{};
  Field<bool> keep_best{};
  Field<double> warmup{};
  Field<Decay> decay{};
  Field<double> label_smoothing{};
  Field<int64_t> seed{};
  Field<PrecisionName> precision{};
  Field<bool> deterministic{}, local_batch_norm{};
};

/// A row of the table of settings.
struct Setting {
  /// The commands that take it, as bits.
  enum Scope : uint8_t { for_runs = 1, for_models = 2, for_data = 4 };
  /// The data that a run must have to use it. A task can also name settings that it takes.
  enum class Use : uint8_t { any, pictures, frames, patches, columns, by_task };
  /// How a flag writes the value.
  enum class Form : uint8_t { text, integer, real, toggle, size, reals, range, texts, names_file };

  std::string_view key;
  /// The heading of its flag in --help. Without one, it has no flag.
  std::string_view group = {};
  /// What --help calls the value.
  std::string_view value = {};
  std::string_view help = {};
  /// What holds where nobody has chosen.
  std::optional<Attribute> fallback = {};
  /// The least and the most that each of its numbers may be.
  std::optional<std::array<double, 2>> range = {};
  Use use = Use::any;
  int scopes = for_runs;
  /// Unless it is stated, the field's type gives it.
  std::optional<Form> form = {};
  /// The values that it may have, if they are few.
  std::vector<std::string_view> names = {};

  /// "--val-fraction"
  [[nodiscard]] CONVOY_EXPORT std::string flag() const;
};

CONVOY_EXPORT const std::vector<Setting>& all_settings();

/// The settings that somebody has chosen. The others are empty.
struct CONVOY_EXPORT Choices : SettingFields<std::optional> {
  /// Throws a UsageError, with its place, for a key or value that is unknown or out of range.
  static Choices read(const LocatedAttributes& given, int scopes = Setting::for_runs);
  [[nodiscard]] Attributes write() const;

  /// With the table's fallbacks, and with a rate and a length for the run.
  [[nodiscard]] Choices completed() const;

  [[nodiscard]] ColumnChoices columns() const;
  [[nodiscard]] TextChoices text() const { return {encoding, decimal}; }
};

/// The settings of a run, once all are decided. One that does not apply is zero or empty.
struct Settings : SettingFields<std::type_identity_t> {
  Settings() = default;
  explicit Settings(const Choices& decided);

  [[nodiscard]] Augmentation augmentation() const;
};

/// By default, GPUs train in bfloat16. Throws for a precision that the device lacks.
CONVOY_EXPORT bool uses_bfloat16(std::optional<PrecisionName> precision, Device device);

}  // namespace convoy::detail
