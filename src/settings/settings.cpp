#include "settings/settings.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/errors.hpp"
#include "base/limits.hpp"
#include "data/augment/degradation.hpp"

namespace convoy::detail {
namespace {

/// The table. It calls `row` with each field of `s` and that field's Setting.
void for_each_setting(auto& s, const auto& row) {
  using enum Setting::Use;
  using enum Setting::Form;
  using Range = std::array<double, 2>;
  constexpr int both = Setting::for_runs | Setting::for_models;
  constexpr int with_data = Setting::for_runs | Setting::for_data;
  constexpr int models = Setting::for_models;
  constexpr double billion = 1e9;
  constexpr Range fraction{0, 1};
  constexpr Range count{1, billion};
  constexpr Range side{0, limits::frame_side};
  const auto none = std::nullopt;

  // clang-format off
  // key, group, value, help; then fallback, range, use, scopes and form.
  row(s.task, {"task", "Options", "TASK", "What the model does", none, none, any, both});

  row(s.model, {"model", "Network", "NAME|FILE", "A named network, or a model or ONNX file to go on from"});
  row(s.weights, {"weights", "Network", "NAME|FILE|none", "What to start from: pretrained weights by name, a safetensors file, or scratch"});
  row(s.head, {"head", "Network", "NAME", "What follows a backbone", none, none, pictures});
  row(s.freeze, {"freeze", "Network", "LAYER", "The last layer to hold still"});
  row(s.residual, {.key = "residual", .use = by_task});
  row(s.init_whiten, {.key = "init.whiten", .use = pictures});
  row(s.init_identity, {.key = "init.identity", .use = pictures});
  row(s.stochastic_depth, {.key = "stochastic_depth", .range = Range{0, 0.9}});

  // The encoding comes before the flags whose files it applies to, since flags are read in this order.
  row(s.encoding, {"encoding", "Data", "NAME", "Of tables and lists of names that are not UTF-8, such as windows-1252",
                   none, none, any, both | with_data});
  row(s.decimal, {"decimal", "Data", "MARK", "For a table whose numbers leave it open", none, none, any, both | with_data});
  row(s.inputs, {"inputs", "Data", "PATTERN", "The pictures' folder, or a pattern such as '*_rgb.png'", none, none, any, with_data});
  row(s.targets, {"targets", "Data", "PATTERN", "The same for their masks, target pictures, annotations or list", none, none, any, with_data});
  row(s.label, {"label", "Data", "REGEX", "Finds each picture's label in its path, as '^([a-z]+)_' does", none, none, any, with_data});
  row(s.group, {"group", "Data", "REGEX|COLUMN", "Samples that share this part of their path, or this column's value, stay in one part",
                none, none, any, with_data});
  row(s.val, {"val", "Data", "DATA", "Other data to score on"});
  row(s.val_fraction, {"val_fraction", "Data", "X", "Hold out this much of the training data to score on", none, Range{0.001, 0.999}});
  row(s.split_seed, {"split_seed", "Data", "N", "Chooses what is held out", 0L});
  row(s.size, {"size", "Data", "HxW", "The size that pictures are brought to, or of their patches",
               none, Range{1, limits::frame_side}, pictures, both});
  row(s.window, {.key = "window", .range = Range{32, limits::frame_side}, .use = by_task});
  row(s.fit, {"fit", "Data", "HOW", "How pictures of another shape fill that size", none, none, frames, both});
  row(s.crop_fraction, {"crop_fraction", "Data", "X", "Crop only this much of the shorter side, such as 0.875", none, none, any, both});
  row(s.filter, {"filter", "Data", "NAME", "What pictures are resized with", none, none, any, both});
  row(s.mean, {"mean", "Data", "X[,X,X]", "What is taken from pixels of 0 to 1", none, none, any, both});
  row(s.deviation, {"deviation", "Data", "X[,X,X]", "What they are then divided by", none, none, any, both});
  row(s.skip_bad, {"skip_bad", "Data", "", "Leave out and count the samples that cannot be read", false});
  row(s.patches_per_read, {.key = "patches_per_read", .range = count, .use = patches});
  row(s.data_memory, {.key = "data_memory", .range = Range{0, billion}});

  row(s.classes, {"classes", "By task", "FILE", "The classes' names, one on each line", none, none, by_task, both, names_file});
  row(s.balance, {.key = "balance", .use = by_task});
  row(s.dice, {.key = "dice", .range = Range{0, 1000}, .use = by_task});
  row(s.scale, {"scale", "By task", "N", "How many times to enlarge", none, Range{2, 8}, by_task, with_data});
  row(s.noise, {"noise", "By task", "X[:Y]", "The noise to learn to remove, out of 255, or a range of it",
                none, Range{0, 255}, by_task, Setting::for_runs, range});
  row(s.code, {"code", "By task", "N", "How many numbers an autoencoder keeps of a picture", none, Range{1, limits::code_length.most}, by_task});
  row(s.realistic, {"realistic", "By task", "", "Train against a critic, for pictures that look real rather than smooth", none, none, by_task});
  row(s.pixel_loss, {.key = "loss.pixel", .range = Range{0, 1000}, .use = by_task});
  row(s.adversarial_loss, {.key = "loss.adversarial", .range = Range{0, 1000}, .use = by_task});
  row(s.perceptual_loss, {.key = "loss.perceptual", .range = Range{0, 1000}, .use = by_task});
  row(s.critic_start, {.key = "critic.start", .range = fraction, .use = by_task});
  row(s.critic_lr, {.key = "critic.lr", .range = Range{1e-12, 1e12}, .use = by_task});
  row(s.critic_noise, {.key = "critic.noise", .range = Range{0, 100}, .use = by_task});
  row(s.degrade_blur, {.key = "degrade.blur", .range = Degradation::blurs, .use = by_task});
  row(s.degrade_noise, {.key = "degrade.noise", .range = Degradation::noises, .use = by_task});
  row(s.degrade_jpeg, {.key = "degrade.jpeg", .range = Degradation::qualities, .use = by_task});
  row(s.target, {"target", "By task", "COLUMN", "The column to predict, by default the last; or columns of tags, as a,b,c",
                 none, none, columns, with_data});
  row(s.ignore, {"ignore", "By task", "COLUMN", "Columns that are no inputs, or mask values that do not count", none, none, columns, with_data});
  row(s.categorical, {"categorical", "By task", "COLUMN", "Columns whose numbers stand for categories", none, none, columns, with_data});
  row(s.id, {"id", "By task", "COLUMN", "The column that names the rows", none, none, columns, with_data});
  row(s.output_deviation, {"output_deviation", "By task", "X[,X,X]", "What the network's result is multiplied by", none, none, any, models});
  row(s.output_mean, {"output_mean", "By task", "X[,X,X]", "What is then added, to give numbers or pixels of 0 to 1", none, none, any, models});
  row(s.threshold, {"threshold", "By task", "X", "The score from which a tag or a box is given, or a picture flagged", none, Range{0, billion}, by_task, models});

  row(s.crop, {.key = "augment.crop", .fallback = 1.0, .range = Range{0.01, 1}, .use = pictures});
  row(s.zoom, {.key = "augment.zoom", .range = Range{0.25, 8}, .use = pictures});
  row(s.rotate, {.key = "augment.rotate", .range = Range{0, 180}, .use = pictures});
  row(s.flip, {.key = "augment.flip", .fallback = false, .use = pictures});
  row(s.transpose, {.key = "augment.transpose", .use = by_task});
  row(s.shift, {.key = "augment.shift", .fallback = 0L, .range = side, .use = pictures});
  row(s.colour, {.key = "augment.colour", .fallback = 0.0, .range = fraction, .use = pictures});
  row(s.recolour, {.key = "augment.recolour", .use = by_task});
  row(s.lighting, {.key = "augment.lighting", .range = fraction, .use = frames});
  row(s.cutout, {.key = "augment.cutout", .fallback = 0L, .range = side, .use = pictures});
  row(s.mixup, {.key = "augment.mixup", .range = fraction, .use = frames});
  row(s.mosaic, {.key = "augment.mosaic", .range = fraction, .use = by_task});

  row(s.epochs, {"epochs", "Run", "N", "Passes over the data", none, count});
  row(s.steps, {"steps", "Run", "N", "Batches to train on, instead of --epochs", none, count});
  row(s.time, {"time", "Run", "SECONDS", "Take the steps that two cores, or on a GPU an H100, would in about this long",
               none, Range{0.1, billion}});
  row(s.batch, {"batch", "Run", "N", "Samples in a batch, over all ranks", 128L, count});
  row(s.lr, {"lr", "Run", "X", "The peak learning rate", none, Range{1e-12, 1e12}});
  row(s.head_lr, {.key = "head_lr", .range = Range{1e-12, 1e12}});
  row(s.optimizer, {"optimizer", "Run", "NAME", "The rule that updates the weights", std::string("adam")});
  row(s.momentum, {.key = "momentum", .fallback = 0.9, .range = Range{0, 0.9999}});
  row(s.nesterov, {.key = "nesterov", .fallback = true});
  row(s.betas, {.key = "betas", .range = Range{0, 0.99999}});
  row(s.weight_decay, {.key = "weight_decay", .fallback = 0.0, .range = Range{0, 10}});
  row(s.max_gradient_norm, {.key = "max_gradient_norm", .fallback = 0.0, .range = Range{0, 1e12}});
  row(s.weight_clip, {.key = "weight_clip", .fallback = 0.0, .range = Range{0, 1e12}});
  row(s.average_decay, {.key = "average_decay", .fallback = 0.0, .range = Range{0, 0.99999}});
  row(s.keep_best, {"keep_best"});
  row(s.warmup, {.key = "warmup", .fallback = 0.2, .range = fraction});
  row(s.decay, {.key = "decay", .fallback = std::string("linear")});
  row(s.label_smoothing, {.key = "label_smoothing", .fallback = 0.0, .range = fraction});
  row(s.seed, {"seed", "Run", "N", "Fixes all that is random: first weights, order, augmentation, noise", 0L, none, any, both});
  row(s.precision, {"precision", "Run", "TYPE", "By default bf16 on a GPU"});
  row(s.deterministic, {"deterministic", "Run", "", "Have a GPU give the same bits on every run", false});
  row(s.local_batch_norm, {"local_batch_norm", "Run", "", "Under mpirun, have batch norm see each rank's samples alone", false});
  // clang-format on
}

template <class T>
constexpr Setting::Form form_of() {
  using enum Setting::Form;
  if (std::is_same_v<T, bool>) return toggle;
  if (std::is_same_v<T, int64_t>) return integer;
  if (std::is_same_v<T, double>) return real;
  if (std::is_same_v<T, Size2>) return size;
  if (std::is_same_v<T, Choices::Reals>) return reals;
  return std::is_same_v<T, Choices::Texts> ? texts : text;
}

template <class Fields>
void read_fields(Fields& fields, const Attributes& values, int scopes) {
  AttributeReader reader(values);
  for_each_setting(fields, [&](auto& field, const Setting& setting) {
    if ((setting.scopes & scopes) != 0) reader(setting.key, field);
  });
  reader.finish();
}

void require_in_range(const Setting& setting, const Attribute& value) {
  const auto require = [&](auto number) {
    const auto [least, most] = *setting.range;
    if (number >= least && number <= most) return;
    using Number = decltype(number);
    throw AttributeError(
        setting.key, fmt::format("'{}' must be from {} to {}, not {}", setting.key,
                                 static_cast<Number>(least), static_cast<Number>(most), number));
  };
  if (const auto* one = std::get_if<int64_t>(&value)) require(*one);
  if (const auto* one = std::get_if<double>(&value)) require(*one);
  if (const auto* all = std::get_if<std::vector<int64_t>>(&value))
    std::ranges::for_each(*all, require);
  if (const auto* all = std::get_if<std::vector<double>>(&value))
    std::ranges::for_each(*all, require);
}

/// Checks the ranges, and what a range cannot say.
void validate(const Choices& chosen) {
  if (chosen.epochs && chosen.steps)
    throw AttributeError("steps", "give 'epochs' or 'steps', not both");
  if (chosen.val && chosen.val_fraction)
    throw AttributeError("val", "give 'val' or 'val_fraction', not both");
  if (chosen.label && chosen.targets)
    throw AttributeError("label", "give 'label' or 'targets', not both");
  const Attributes values = chosen.write();
  for (const Setting& setting : all_settings()) {
    const auto found = values.find(setting.key);
    if (setting.range && found != values.end()) require_in_range(setting, found->second);
  }
  if (const auto [height, width] = chosen.size.value_or(Size2{1, 1});
      height * width > limits::frame_pixels) {
    throw AttributeError("size", fmt::format("a 'size' of {}x{} has more than {} pixels", height,
                                             width, limits::frame_pixels));
  }
  if (const auto& noise = chosen.noise;
      noise && (noise->empty() || noise->size() > 2 || noise->front() > noise->back() ||
                noise->back() == 0)) {
    throw AttributeError("noise", "'noise' takes one level above 0, or the least and the most");
  }
  for (const auto& [key, range] : {std::pair{"degrade.blur", chosen.degrade_blur},
                                   {"degrade.noise", chosen.degrade_noise},
                                   {"degrade.jpeg", chosen.degrade_jpeg}}) {
    if (range && (range->empty() || range->size() > 2 || range->front() > range->back()))
      throw AttributeError(key,
                           fmt::format("'{}' takes one value, or the least and the most", key));
  }
  if (chosen.betas && chosen.betas->size() != 2)
    throw AttributeError("betas", "'betas' takes Adam's two decays, as [0.9, 0.999]");
  if (const auto& zoom = chosen.zoom; zoom && (zoom->size() != 2 || zoom->front() > zoom->back()))
    throw AttributeError("augment.zoom",
                         "'augment.zoom' takes the least and the most, as [0.75, 1.5]");
}

double usual_rate(OptimizerName optimizer) {
  if (optimizer == OptimizerName::sgd) return 0.05;
  return optimizer == OptimizerName::muon ? 0.01 : 0.002;
}

}  // namespace

std::string Setting::flag() const {
  std::string dashed = fmt::format("--{}", key);
  std::ranges::replace(dashed, '_', '-');
  return dashed;
}

const std::vector<Setting>& all_settings() {
  static const std::vector<Setting> table = [] {
    std::vector<Setting> rows;
    const Settings fields;
    for_each_setting(fields, [&]<class T>(const T& field, Setting setting) {
      if (!setting.form) setting.form = form_of<T>();
      if constexpr (std::is_enum_v<T>) setting.names = names_of(field);
      rows.push_back(std::move(setting));
    });
    return rows;
  }();
  return table;
}

Choices Choices::read(const LocatedAttributes& given, int scopes) try {
  Choices chosen;
  read_fields(chosen, given.values, scopes);
  validate(chosen);
  // A model's classes may share a name, as two of ImageNet's do, but data could not tell them
  // apart.
  if (const auto& names = chosen.classes;
      names && scopes == Setting::for_runs &&
      std::set(names->begin(), names->end()).size() != names->size())
    throw AttributeError("classes", "two classes have the same name");
  return chosen;
} catch (const AttributeError& error) {
  given.rethrow(error);
}

Attributes Choices::write() const {
  AttributeWriter writer;
  for_each_setting(*this,
                   [&](const auto& field, const Setting& setting) { writer(setting.key, field); });
  return std::move(writer.written);
}

Choices Choices::completed() const {
  Attributes values = write();
  for (const Setting& setting : all_settings()) {
    if (setting.fallback) values.emplace(setting.key, *setting.fallback);
  }
  Choices all;
  read_fields(all, values, Setting::for_runs);
  if (!all.epochs && !all.steps) all.epochs = 5;
  if (!all.lr) all.lr = usual_rate(*all.optimizer);
  if (all.patches_per_read) all.patches_per_read = std::gcd(*all.patches_per_read, *all.batch);
  return all;
}

ColumnChoices Choices::columns() const {
  return {target ? Texts{*target} : Texts(), id, ignore.value_or(Texts()),
          categorical.value_or(Texts()), group};
}

Settings::Settings(const Choices& decided) {
  read_fields(*this, decided.completed().write(), Setting::for_runs);
}

Augmentation Settings::augmentation() const {
  Augmentation augment{flip, shift, crop, colour, cutout, lighting, mixup, rotate};
  std::ranges::copy(zoom, augment.zoom.begin());
  return augment;
}

bool uses_bfloat16(std::optional<PrecisionName> precision, Device device) {
  if (device != Device::cpu()) return precision != PrecisionName::f32;
  if (precision == PrecisionName::bf16) {
    fail<UsageError>("the CPU does not compute in bf16; use --precision f32, or a GPU");
  }
  return false;
}

}  // namespace convoy::detail
