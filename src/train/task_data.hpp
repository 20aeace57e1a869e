// What each task needs of its samples. Training and evaluation share it, so they see the same data.
#pragma once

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

/// The task that the targets suggest. Throws a UsageError if there are none, or they are in doubt.
Task task_for(const Samples& samples, std::string_view origin);

/// Throws unless the samples have as many numbers each as a model gives.
void require_numbers(const Samples& samples, int64_t count, std::string_view origin);

}  // namespace convoy::detail
