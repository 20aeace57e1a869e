// Scores a model, during a run or on the data that `eval` is given.
#pragma once

#include <string>

#include "data/layouts/source.hpp"
#include "tasks/task.hpp"

namespace convoy::detail {

/// The samples have the targets that the task needs.
Evaluation evaluate(const Model& model, Device device, const std::vector<Samples>& sets,
                    std::string split, Examples* examples = nullptr);
/// Each rank scores a share, and all get the result of the whole, or the same error.
Evaluation evaluate_together(const Model& model, Device device, const Samples& samples,
                             std::string split, const Communicator& ranks);

/// Laid out as `chosen` says or else, if that fits, as the model's own data was.
CONVOY_EXPORT DataSource open_data_to_score(const Path& path, const Model& model,
                                            const Choices& chosen);

struct EvalOptions {
  /// A part's name or "all". Only "train" and "all" count what the model has trained on.
  std::optional<std::string> split;
  bool skip_bad = false;
};

struct Selection {
  std::vector<Samples> sets;
  std::string split;
  /// The samples that are left out, since the model has trained on them; none for the run's own
  /// split.
  int64_t copies = 0;
};

/// No sample is left to score, since the model has trained on them all.
struct AllTrained : Error {
  using Error::Error;
};

/// The samples to score, read as the model's own run read them. Throws if none is left.
Selection select_samples(const Model& model, const DataSource& data, const EvalOptions& options);

/// With the counts and warnings of what was left out.
Evaluation evaluate(const Model& model, Device device, const Selection& selection);
CONVOY_EXPORT Evaluation evaluate(const Model& model, Device device, const DataSource& data,
                                  const EvalOptions& options);

}  // namespace convoy::detail
