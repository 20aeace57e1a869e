#include "train/task_data.hpp"

#include <algorithm>
#include <map>

#include "data/encoding.hpp"
#include "data/tables/table_samples.hpp"
#include "graph/errors.hpp"
#include "graph/number_in.hpp"

namespace convoy::detail {
namespace {

std::optional<int64_t> as_place(std::string_view name) {
  const std::optional<int64_t> place = number_in<int64_t>(name);
  return place >= 0 ? place : std::nullopt;
}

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
    fail<MissingTargets>("{} does not suit the task {}, which needs {}", origin, to_string(task),
                         what_is_needed(task));
  }
  if (task != Task::classify) samples.labels = {};
  for (std::string& name : samples.labels.names) name = name_in_utf8(name);
  if (task != Task::regress) samples.numbers = {};
  const bool has_clean_targets = !samples.paired.empty() && !samples.are_masks;
  const bool makes_inputs = task == Task::colorize || adds_noise;
  if (makes_inputs && has_clean_targets) samples.pictures = samples.paired;
  if (makes_inputs || !answers_by_pixel(task) || (task == Task::upscale && samples.are_masks))
    samples.paired = {};
  samples.are_masks = task == Task::segment;
  return samples;
}

Task task_for(const Samples& samples, std::string_view origin) {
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
      "{} holds pictures without labels or targets; give --task upscale, denoise or colorize",
      origin);
}

bool are_all_places(const std::vector<std::string>& names) {
  return std::ranges::all_of(names,
                             [](const std::string& name) { return as_place(name).has_value(); });
}

std::vector<int64_t> match_classes(const Labels& labels, const std::vector<std::string>& classes) {
  std::map<std::string_view, int64_t> places;
  for (int64_t place = 0; const std::string& name : classes) places.emplace(name, place++);
  const bool by_place = are_all_places(labels.names) && !are_all_places(classes) &&
                        std::ranges::none_of(labels.names, [&](const std::string& name) {
                          return places.contains(name);
                        });
  std::vector<int64_t> matches;
  for (const std::string& name : labels.names) {
    const auto found = places.find(name);
    const int64_t place =
        by_place ? as_place(name).value_or(-1) : (found == places.end() ? -1 : found->second);
    matches.push_back(place < std::ssize(classes) ? place : -1);
  }
  return matches;
}

KnownSamples keep_known_classes(const Samples& samples, const std::vector<std::string>& classes,
                                Warnings& warnings) {
  const std::vector<int64_t> matches = match_classes(samples.labels, classes);
  std::vector<int64_t> kept;
  std::vector<int64_t> places;
  for (int64_t i = 0; i < samples.count(); ++i) {
    if (const int64_t place = matches[samples.labels.indices[i]]; place >= 0) {
      kept.push_back(i);
      places.push_back(place);
    }
  }
  std::vector<std::string> unknown;
  for (size_t label = 0; label < matches.size(); ++label) {
    if (matches[label] < 0) unknown.push_back(samples.labels.names[label]);
  }
  if (kept.empty()) {
    fail("none of the labels to score on ({}) is one of the model's classes ({})",
         list_some(unknown), list_some(classes));
  }
  if (const int64_t left_out = samples.count() - std::ssize(kept); left_out > 0) {
    warnings.push_back(fmt::format("classes unknown to training are not scored: {} ({})",
                                   list_some(unknown), counted(left_out, "sample")));
  }
  const int64_t first = samples.labels.indices[kept.front()];
  if (const std::string& name = samples.labels.names[first]; name != classes[matches[first]] &&
                                                             !samples.pictures.empty() &&
                                                             !samples.pictures.is_array()) {
    warnings.push_back(
        fmt::format("numbered labels are taken for places among the classes, so '{}' is '{}'", name,
                    classes[matches[first]]));
  }
  return {samples.select(kept), places};
}

void require_numbers(const Samples& samples, int64_t count, std::string_view origin) {
  if (std::ssize(samples.numbers.names) == count) return;
  fail("the model gives {}, and {} has {}", counted(count, "number"), origin,
       samples.numbers.names.size());
}

Warnings warnings_of(const Samples& samples) {
  Warnings warnings = samples.warnings;
  std::vector<std::string> unreadable;
  for (const Skipped& skipped : samples.skipped) {
    if (skipped.is_unreadable) unreadable.push_back(skipped.file);
  }
  if (!unreadable.empty()) {
    warnings.push_back(fmt::format("skipped {} that cannot be read: {}",
                                   counted(std::ssize(unreadable), "sample"),
                                   list_some(unreadable)));
  }
  if (const int64_t others = std::ssize(samples.skipped) - std::ssize(unreadable); others > 0) {
    const auto first = std::ranges::find(samples.skipped, false, &Skipped::is_unreadable);
    warnings.push_back(fmt::format("left out {} that `convoy info` lists, such as {}: {}",
                                   counted(others, "file"), first->file, first->reason));
  }
  return warnings;
}

std::string list_some(const std::vector<std::string>& names) {
  constexpr size_t most = 8;
  if (names.size() <= most) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(std::span(names).first(most), ", "),
                     names.size() - most);
}

}  // namespace convoy::detail
