#pragma once

#include <optional>
#include <string>

#include "data/readers/source.hpp"
#include "model/model.hpp"
#include "train/report/report.hpp"

namespace convoy::detail {

/// The samples have the targets that the task needs.
Evaluation evaluate(const Model& model, Device device, const std::vector<Samples>& sets,
                    std::string split, Examples* examples = nullptr);
/// Each rank scores a share, and all get the result of the whole, or the same error.
Evaluation evaluate_together(const Model& model, Device device, const Samples& samples,
                             std::string split, const Communicator& ranks);

struct EvalOptions {
  /// A part's name or "all". By default it is what the model did not train on.
  std::optional<std::string> split;
  bool skip_bad = false;
};

Evaluation evaluate(const Model& model, Device device, const DataSource& data,
                    const EvalOptions& options);

}  // namespace convoy::detail
