#include "train/defaults.hpp"

#include <algorithm>
#include <cmath>

#include "convoy/ops.hpp"
#include "graph/ranks.hpp"
#include "train/augment_probe.hpp"

namespace convoy::detail {
namespace {

/// The median size, shrunk to what a CPU trains on in minutes, or to what a chosen network expects.
Size2 frame_for(const PictureSummary& pictures, bool has_network) {
  const int64_t longest = std::ranges::max(pictures.median);
  const int64_t limit = has_network ? 224 : 128;
  const bool is_prepared = pictures.smallest == pictures.largest && has_network && longest <= 512;
  if (longest <= limit || is_prepared) return pictures.median;
  Size2 size = pictures.median;
  for (int64_t& side : size) side = std::max<int64_t>((side * limit + longest / 2) / longest, 1);
  return size;
}

/// No larger than the usual picture, and a multiple of what three poolings need.
Size2 patch_for(const TrainingData& data, Size2 wanted) {
  constexpr int64_t multiple = 8;
  const Size2 usual = PictureSummary(data.train.facts).median;
  const int64_t reduction = data.train.paired.empty() ? data.scale : 1;
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t fitting = usual.at(axis) / reduction / multiple * multiple;
    wanted.at(axis) = std::min(wanted.at(axis), std::max(fitting, multiple));
  }
  return wanted;
}

std::string built_in_for(const Recipe& asked, const TrainingData& data, std::optional<Size2> size,
                         bool goes_on) {
  if (!size) return data.table ? "table" : std::string(to_string(data.task));
  if (goes_on) return "finetune";
  if (data.task == Task::regress) return "regress";
  // A classifier's settings are tuned for its network.
  if (asked.has_network()) return asked.settings.model.value_or("");
  return std::ranges::max(*size) <= 48 && std::ranges::min(*size) >= 4 ? "small" : "classify";
}

/// Adam moves every weight by about the rate, and pretrained weights differ tenfold in size.
double fine_tuning_rate(const Network& network) {
  std::vector<double> sizes;
  for (const auto& [name, tensor] : network.parameters()) {
    if (tensor.rank() > 1)
      sizes.push_back(std::sqrt(sum_squares(tensor).item() / static_cast<double>(tensor.size())));
  }
  std::ranges::sort(sizes);
  const double rate = std::clamp(sizes.empty() ? 0 : sizes[sizes.size() / 2] / 150, 1e-4, 1e-2);
  const double unit = std::pow(10, std::ceil(-std::log10(rate)));
  return std::round(rate * unit) / unit;
}

bool is_given(const Recipe& asked, std::string_view prefix) {
  return std::ranges::any_of(asked.given.values,
                             [&](const auto& entry) { return entry.first.starts_with(prefix); });
}

int64_t steps_in_epoch(const TrainingData& data, const Settings& settings) {
  return std::max<int64_t>(data.train.count() / settings.batch, 1);
}

/// Smoothing draws every probability towards an even share, which is far from a rare class's.
bool is_skewed(const Labels& labels) {
  const std::vector<int64_t> counts = labels.counts();
  return !counts.empty() && std::ranges::max(counts) >= 2 * std::ranges::min(counts);
}

void drop_harmful_augmentation(Augmentation& augment, const Recipe& asked, const TrainingData& data,
                               const Model& model) {
  const Augmentation chosen{.flip = augment.flip && !is_given(asked, "augment.flip"),
                            .shift = is_given(asked, "augment.shift") ? 0 : augment.shift,
                            .crop = is_given(asked, "augment.crop") ? 1 : augment.crop};
  const Augmentation kept = keeping_meaning(chosen, data, model);
  if (kept.flip != chosen.flip) augment.flip = false;
  if (kept.shift != chosen.shift) augment.shift = 0;
  if (kept.crop != chosen.crop) augment.crop = 1;
}

bool may_overfit(const TrainingData& data, const Settings& settings, const Model& model) {
  // Without `val`, the choice costs training samples.
  if (const double passes = passes_over(data, settings);
      data.split == "test" ? passes <= 10 : passes < 4)
    return false;
  // Fewer samples than this would choose by luck alone.
  constexpr int64_t fewest = 10;
  if (!answers_by_pixel(data.task))
    return (data.split == "test" ? data.train.count() / 10 : data.validation.count()) >= fewest;
  int64_t weights = 0;
  for (const nn::NamedTensor& parameter : model.network->parameters())
    weights += parameter.tensor.size();
  return PictureSummary(data.train.facts).pixels * model.outputs() < 100 * weights;
}

}  // namespace

Recipe choose_recipe(const Recipe& asked, const TrainingData& data,
                     const std::optional<Model>& earlier) {
  std::optional<Size2> size = asked.settings.input.size;
  if (!size && earlier && !data.table) size = earlier->preprocessing.size;
  const bool is_framed = !data.table && !answers_by_pixel(data.task);
  if (!size && is_framed) size = frame_for(PictureSummary(data.train.facts), asked.has_network());

  Recipe recipe = with_defaults(
      asked, built_in_for(asked, data, is_framed ? size : std::nullopt, earlier.has_value()));
  Settings& settings = recipe.settings;
  settings.task = data.task;
  if (!size && settings.input.size) size = patch_for(data, *settings.input.size);
  settings.input.size = size;
  if (data.task == Task::upscale) settings.scale = data.scale;
  if (earlier && is_framed && !settings.lr && settings.optimizer == OptimizerName::adamw)
    settings.lr = fine_tuning_rate(*earlier->network);
  settings.complete();
  // The rates of the other recipes are for networks that have nothing to lose.
  if (earlier && !is_framed && !asked.settings.lr) *settings.lr /= 4;
  return recipe;
}

double passes_over(const TrainingData& data, const Settings& settings) {
  if (settings.epochs) return static_cast<double>(*settings.epochs);
  const auto steps = static_cast<double>(*settings.steps);
  if (!answers_by_pixel(data.task))
    return steps / static_cast<double>(steps_in_epoch(data, settings));
  const int64_t scale = data.train.paired.empty() ? data.scale : 1;
  const auto [height, width] = Region{.size = *settings.input.size}.scaled(scale).size;
  return steps * static_cast<double>(settings.batch * height * width) /
         static_cast<double>(PictureSummary(data.train.facts).pixels);
}

void suit_to_data(Settings& settings, const Recipe& asked, const TrainingData& data,
                  const Model& model, bool goes_on, const Communicator& ranks) {
  const int64_t fewest_steps = goes_on ? 200 : 600;
  const int64_t steps =
      settings.steps.value_or(settings.epochs.value_or(0) * steps_in_epoch(data, settings));
  if (!asked.settings.steps && !asked.settings.epochs && steps < fewest_steps) {
    settings.epochs.reset();
    settings.steps = fewest_steps;
  }

  constexpr double many_passes = 15;
  if (data.task == Task::classify && settings.input.size &&
      passes_over(data, settings) >= many_passes) {
    if (!is_given(asked, "augment.") && settings.augment == Augmentation{})
      settings.augment.shift = std::ranges::min(*settings.input.size) / 12;
    // Pictures learnt by heart would make it sure of its mistakes too.
    if (!is_given(asked, "label_smoothing") && !asked.has_network()) settings.label_smoothing = 0.1;
  }
  if (!is_given(asked, "label_smoothing") && settings.balance != true &&
      is_skewed(data.train.labels))
    settings.label_smoothing = 0;

  // One rank decides, since processors round differently.
  if (ranks.rank() == 0) drop_harmful_augmentation(settings.augment, asked, data, model);
  settings.augment = gather_values(ranks, "augmentation", settings.augment).front();
  if (!settings.keep_best) settings.keep_best = may_overfit(data, settings, model);
}

}  // namespace convoy::detail
