#include "train/task_data.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/layouts/folder_doubts.hpp"
#include "data/tables/table_samples.hpp"

namespace convoy::detail {
namespace {

std::string_view what_is_needed(Task task) {
  switch (task) {
    case Task::classify: return "labels: a folder for each class, or a table";
    case Task::regress: return "numbers to predict: a table, or a table that lists pictures";
    case Task::denoise: return "input/ and target/ folders, or a level of --noise to add";
    case Task::translate: return "input/ and target/ folders of pictures";
    case Task::segment: return "images/ and masks/ folders of pictures";
    default: return "pictures";
  }
}

}  // namespace

TargetKind Demand::targets() const {
  if (task == Task::classify) return TargetKind::labels;
  if (task == Task::regress) return TargetKind::numbers;
  return TargetKind::detect;
}

bool Demand::is_met_by(const Samples& samples) const {
  switch (task) {
    case Task::classify: return !samples.labels.empty();
    case Task::regress: return !samples.numbers.empty();
    case Task::translate:
    case Task::segment: return !samples.paired.empty();
    case Task::denoise:
      if (!adds_noise) return !samples.paired.empty() && !samples.are_masks;
      [[fallthrough]];
    default: return !samples.pictures.empty();
  }
}

Samples Demand::take(Samples samples, std::string_view origin) const {
  if (!is_met_by(samples)) {
    const bool lacks_pictures = answers_by_pixel(task) && samples.pictures.empty();
    const auto doubt = doubt_about_folders(samples, origin);
    fail<MissingTargets>("{} does not suit the task {}, which needs {}{}", origin, to_string(task),
                         lacks_pictures ? "pictures" : what_is_needed(task),
                         doubt ? ": " + *doubt : "");
  }
  if (const auto doubt =
          answers_by_pixel(task) ? doubt_about_pictures(samples, origin) : std::nullopt) {
    fail("{}; or give a folder that holds only the pictures to learn from", *doubt);
  }
  if (task != Task::classify) samples.labels = {};
  for (const std::string& name : samples.labels.names) {
    if (const Decoded decoded = decode(name, "UTF-8"); !decoded.is_whole) {
      fail(
          "{} has a label that is not UTF-8, and begins '{}'; rename it, or name its encoding, as "
          "in --encoding windows-1252",
          origin, decoded.text);
    }
  }
  if (task != Task::regress) samples.numbers = {};
  const bool has_clean_targets = !samples.paired.empty() && !samples.are_masks;
  const bool makes_inputs = task == Task::colorize || adds_noise;
  if (makes_inputs && has_clean_targets) samples.pictures = samples.paired;
  if (makes_inputs || !answers_by_pixel(task) || (restores_pictures(task) && samples.are_masks))
    samples.paired = {};
  samples.are_masks = task == Task::segment;
  return samples;
}

Task task_for(const Samples& samples, std::string_view origin) {
  if (const auto doubt = doubt_about_folders(samples, origin)) {
    fail<UsageError>("{}; {}", *doubt,
                     samples.labels.empty()
                         ? "for the pictures alone, give --task upscale, denoise or colorize"
                         : if_folders_are_classes);
  }
  if (!samples.labels.empty()) return Task::classify;
  if (!samples.numbers.empty()) return Task::regress;
  if (!samples.paired.empty()) return samples.are_masks ? Task::segment : Task::translate;
  if (samples.pictures.empty()) fail("{} has nothing to predict: it has no targets", origin);
  for (const Skipped& skipped : samples.skipped) {
    if (!is_named_like_a_table(skipped.file)) continue;
    fail<UsageError>(
        "{} holds pictures without labels, and {} does not list them; give that file as DATA to "
        "learn why, "
        "or give --task upscale, denoise or colorize",
        origin, skipped.file);
  }
  fail<UsageError>(
      "{} holds pictures without labels or targets; give --task upscale, denoise or colorize, or "
      "sort them into a folder for each of two or more classes",
      origin);
}

void require_numbers(const Samples& samples, int64_t count, std::string_view origin) {
  if (std::ssize(samples.numbers.names) == count) return;
  fail("the model gives {}, and {} has {}", counted(count, "number"), origin,
       samples.numbers.names.size());
}

}  // namespace convoy::detail
