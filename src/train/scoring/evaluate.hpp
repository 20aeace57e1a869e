#pragma once

#include <string>

#include "model/model.hpp"
#include "report/report.hpp"
#include "train/scoring/selection.hpp"

namespace convoy::detail {

/// The samples have the targets that the task needs.
CONVOY_EXPORT Evaluation evaluate(const Model& model, Device device,
                                  const std::vector<Samples>& sets, std::string split,
                                  Examples* examples = nullptr);
/// Each rank scores a share, and all get the result of the whole, or the same error.
Evaluation evaluate_together(const Model& model, Device device, const Samples& samples,
                             std::string split, const Communicator& ranks);

CONVOY_EXPORT Evaluation evaluate(const Model& model, Device device, const DataSource& data,
                                  const EvalOptions& options);

}  // namespace convoy::detail
