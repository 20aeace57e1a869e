#include "train/settings.hpp"

#include <numeric>
#include <set>

#include "base/errors.hpp"
#include "base/limits.hpp"

namespace convoy::detail {
namespace {

template <class T>
void require_range(std::string_view key, T value, std::type_identity_t<T> least,
                   std::type_identity_t<T> most) {
  if (!(value >= least && value <= most)) {
    throw AttributeError(
        key, fmt::format("'{}' must be from {} to {}, not {}", key, least, most, value));
  }
}

void validate_noise(const std::vector<double>& levels) {
  for (const double level : levels) require_range("noise", level, 0, 255);
  if (levels.empty() || levels.size() > 2 || levels.front() > levels.back() || levels.back() == 0) {
    throw AttributeError("noise", "'noise' takes one level above 0, or the least and the most");
  }
}

optim::Rule rule_of(const Settings& settings) {
  const double rate = settings.lr.value_or(0);
  const double decay = settings.weight_decay;
  switch (settings.optimizer) {
    case OptimizerName::sgd: return optim::Sgd{rate, settings.momentum, settings.nesterov, decay};
    case OptimizerName::adamw: return optim::AdamW{.rate = rate, .weight_decay = decay};
    case OptimizerName::adagrad: return optim::Adagrad{.rate = rate, .weight_decay = decay};
    case OptimizerName::rmsprop: return optim::RmsProp{.rate = rate, .weight_decay = decay};
    case OptimizerName::adam: break;
  }
  return optim::Adam{.rate = rate, .weight_decay = decay};
}

}  // namespace

void Settings::validate() const {
  constexpr int64_t billion = 1'000'000'000;
  if (epochs && steps) throw AttributeError("steps", "give 'epochs' or 'steps', not both");
  if (val && val_fraction) throw AttributeError("val", "give 'val' or 'val_fraction', not both");
  if (epochs) require_range("epochs", *epochs, 1, billion);
  if (steps) require_range("steps", *steps, 1, billion);
  if (lr) require_range("lr", *lr, 1e-12, 1e12);
  if (val_fraction) require_range("val_fraction", *val_fraction, 0.001, 0.999);
  input.validate();
  if (patches_per_read) require_range("patches_per_read", *patches_per_read, 1, billion);
  if (data_memory) require_range("data_memory", *data_memory, 0, billion);
  if (scale) require_range("scale", *scale, 2, 8);
  if (noise) validate_noise(*noise);
  require_range("augment.shift", augment.shift, 0, limits::frame_side);
  require_range("augment.crop", augment.crop, 0.01, 1);
  require_range("augment.colour", augment.colour, 0, 1);
  require_range("augment.cutout", augment.cutout, 0, limits::frame_side);
  require_range("batch", batch, 1, billion);
  require_range("momentum", momentum, 0, 0.9999);
  require_range("weight_decay", weight_decay, 0, 10);
  require_range("max_gradient_norm", max_gradient_norm, 0, 1e12);
  require_range("weight_clip", weight_clip, 0, 1e12);
  require_range("average_decay", average_decay, 0, 0.99999);
  require_range("warmup", warmup, 0, 1);
  require_range("label_smoothing", label_smoothing, 0, 1);
  if (classes && std::set(classes->begin(), classes->end()).size() != classes->size()) {
    throw AttributeError("classes", "two classes have the same name");
  }
}

void Settings::require_relevant(Task chosen, bool has_table, bool has_columns) const {
  const bool by_pixel = answers_by_pixel(chosen);
  struct Use {
    std::string_view key;
    bool is_given, is_used;
    std::string_view purpose;
  };
  for (const Use& use : std::initializer_list<Use>{
           {"scale", scale.has_value(), chosen == Task::upscale, "the task upscale"},
           {"noise", noise.has_value(), chosen == Task::denoise, "the task denoise"},
           {"residual", residual == true, makes_pictures(chosen), "the tasks that make pictures"},
           {"classes", classes.has_value(), has_classes(chosen), "the tasks classify and segment"},
           {"balance", balance == true, has_classes(chosen), "the tasks classify and segment"},
           {"size", input.size.has_value(), !has_table, "pictures"},
           {"augment", augment != Augmentation{}, !has_table, "pictures"},
           {"fit", input.fit.has_value(), !has_table && !by_pixel,
            "classifying or regressing pictures"},
           {"patches_per_read", patches_per_read.has_value(), by_pixel,
            "tasks that train on patches"},
           {"target", target.has_value(), has_columns, "tables"},
           {"id", id.has_value(), has_columns, "tables"},
           {"categorical", categorical.has_value(), has_columns, "tables"},
           {"ignore", ignore.has_value(), has_columns || chosen == Task::segment,
            "tables and masks"}}) {
    if (use.is_given && !use.is_used) {
      throw AttributeError(use.key, fmt::format("'{}' is only for {}", use.key, use.purpose));
    }
  }
}

ColumnChoices Settings::columns() const {
  const std::vector<std::string> none;
  return {target, id, ignore.value_or(none), categorical.value_or(none)};
}

void Settings::complete() {
  if (!epochs && !steps) epochs = 5;
  if (!lr) lr = optimizer == OptimizerName::sgd ? 0.05 : 0.002;
  if (patches_per_read) patches_per_read = std::gcd(*patches_per_read, batch);
}

FitOptions Settings::fit_options(Device device, const Communicator& ranks) const {
  return {.epochs = epochs.value_or(1),
          .steps = steps.value_or(0),
          .batch = batch,
          .optimizer = rule_of(*this),
          .limits = {max_gradient_norm, weight_clip},
          .average_decay = average_decay,
          .warmup = warmup,
          .decay = decay,
          .seed = static_cast<uint64_t>(seed),
          .compile = {uses_bfloat16(precision, device), deterministic, ranks, local_batch_norm}};
}

bool uses_bfloat16(std::optional<PrecisionName> precision, Device device) {
  if (device != Device::cpu()) return precision != PrecisionName::f32;
  if (precision == PrecisionName::bf16) {
    fail<UsageError>("the CPU does not compute in bf16; use --precision f32, or a GPU");
  }
  return false;
}

}  // namespace convoy::detail
