// Which samples `eval` scores.
#pragma once

#include "data/layouts/source.hpp"
#include "model/model.hpp"

namespace convoy::detail {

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

/// Read as the model's own run read them. Throws if none is left.
Selection select_samples(const Model& model, const DataSource& data, const EvalOptions& options);

}  // namespace convoy::detail
