// What a run says of itself before its first step.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "train/feeding.hpp"

namespace convoy::detail {

/// Topics such as "data", each with a line.
using Facts = std::vector<std::pair<std::string, std::string>>;

Facts describe_run(const TrainingData& data, const Model& model, const RunPlan& plan,
                   const Feeding& feeding, Device device);

/// A warning if the frame loses most of the pictures' detail.
std::optional<std::string> warn_of_shrinking(const TrainingData& data, const Model& model);

/// For a run from scratch.
std::optional<std::string> suggest_fine_tuning(const TrainingData& data, const Model& model);

/// For several ranks.
std::string describe_ranks(const Communicator& ranks, const Settings& settings,
                           const Feeding& feeding);

}  // namespace convoy::detail
