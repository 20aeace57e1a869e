#include "train/run_checks.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "data/targets/mask_census.hpp"
#include "train/class_matching.hpp"
#include "train/data_warnings.hpp"
#include "train/task_data.hpp"

namespace convoy::detail {
namespace {

void check_masks(const Model& model, const TrainingData& data, Warnings& warnings) {
  const std::string classes = list_some(model.masks.class_names());
  if (data.train.masks.tally(model.masks).unknown > 0) {
    fail("the masks have values besides those of the model's classes, {}", classes);
  }
  const MaskCensus::Tally scored = data.validation.masks.tally(model.masks);
  if (std::ranges::max(scored.pixels) == 0)
    fail("no validation mask has one of the training masks' values, {}", classes);
  if (scored.unknown > 0 && scored.pixels.size() == 2 && std::ranges::min(scored.pixels) == 0) {
    fail(
        "the validation masks have another value in place of one of the training masks', {}; give "
        "them all the same values",
        classes);
  }
  if (scored.unknown > 0) {
    warnings.push_back(
        fmt::format("the validation masks have values besides the training masks', {}", classes));
  }
  check_mask_classes(model.masks, data.train.paired, settings_of(model.recipe).columns().ignore,
                     warnings);
}

}  // namespace

void require_shift_fits(const Recipe& recipe, const TrainingData& data) {
  const int64_t shift = recipe.settings.augment.shift;
  const std::optional<Size2>& size = recipe.settings.input.size;
  if (size && shift >= std::ranges::max(*size)) {
    recipe.given.rethrow(
        {"augment.shift", fmt::format("a shift of {} moves a {} picture out of its frame", shift,
                                      fmt::join(*size, "x"))});
  }
  if (shift > 0 && data.scale > 1 && !data.train.paired.empty()) {
    recipe.given.rethrow({"augment.shift", "pairs of different sizes cannot be shifted"});
  }
}

void check_named_classes(const Settings& settings, const TrainingData& data, Warnings& warnings) {
  if (!settings.classes || data.task != Task::classify) return;
  std::vector<bool> is_used(settings.classes->size());
  for (const int64_t place : match_classes(data.train.labels, *settings.classes)) {
    if (place >= 0) is_used[place] = true;
  }
  std::vector<std::string> unused;
  for (size_t place = 0; place < is_used.size(); ++place) {
    if (!is_used[place]) unused.push_back((*settings.classes)[place]);
  }
  if (!unused.empty())
    warnings.push_back("no training sample is of the named classes " + list_some(unused));
}

void check_shares(const Feeding& feeding, const Settings& settings, const Communicator& ranks,
                  Warnings& warnings) {
  const int64_t idle = ranks.size() - feeding.feed->sampler().reads();
  if (idle <= 0) return;
  const std::string cause =
      fmt::format("a batch of {} leaves {} without samples", feeding.batch, counted(idle, "rank"));
  if (settings.local_batch_norm)
    fail<UsageError>("{}, which --local-batch-norm cannot have", cause);
  warnings.push_back(cause);
}

void check_validation_data(const Model& model, const TrainingData& data, Warnings& warnings) {
  const Samples& samples = data.validation;
  if (model.table) (void)model.table->encode(samples.table, warnings);
  if (model.task == Task::classify) keep_known_classes(samples, model.names, warnings);
  if (model.task == Task::regress) require_numbers(samples, model.outputs(), "the validation data");
  if (model.task == Task::segment) check_masks(model, data, warnings);
  if (!samples.pictures.empty()) (void)model.preprocessing.frame(samples.pictures, 0);
  model.preprocessing.check_range(samples.pictures, warnings);
}

}  // namespace convoy::detail
