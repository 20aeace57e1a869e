// What each task needs of its samples. Training and evaluation share it, so they see the same data.
#pragma once

#include <optional>

#include "data/survey.hpp"
#include "model/task.hpp"

namespace convoy::detail {

/// A task, and whether it makes its own inputs from clean pictures.
struct Demand {
  Task task;
  bool adds_noise = false;

  [[nodiscard]] TargetKind targets() const;
  /// The samples without the targets that the task does not use. Throws if they lack what it does.
  [[nodiscard]] Samples take(Samples samples, std::string_view origin) const;
  [[nodiscard]] bool is_met_by(const Samples& samples) const;
};

/// The task that the targets suggest. Throws a UsageError if there are none.
Task task_for(const Samples& samples, std::string_view origin);

/// Whether each is a whole number from 0 up.
bool are_all_places(const std::vector<std::string>& names);

/// For each of the labels' names, its place among a model's classes, or -1. Classes are matched by
/// name. Numbered labels stand for places if the classes have real names.
std::vector<int64_t> match_classes(const Labels& labels, const std::vector<std::string>& classes);

struct KnownSamples {
  Samples samples;
  /// Of each one's class.
  std::vector<int64_t> places;
};
/// Leaves out, with a warning, the samples whose class is not among `classes`. Throws if all are.
KnownSamples keep_known_classes(const Samples& samples, const std::vector<std::string>& classes,
                                Warnings& warnings);

/// Throws unless the samples have as many numbers each as a model gives.
void require_numbers(const Samples& samples, int64_t count, std::string_view origin);

/// The reader's warnings, and lines on the files that were left out.
Warnings warnings_of(const Samples& samples);

/// "a, b, c and 7 more"
std::string list_some(const std::vector<std::string>& names);

}  // namespace convoy::detail
