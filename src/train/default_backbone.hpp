// Which named weights a new model starts from, and what becomes of a run that cannot have them.
#pragma once

#include "model/pretrained.hpp"
#include "tasks/task.hpp"
#include "train/job.hpp"

namespace convoy::detail {

inline constexpr std::string_view default_weights = "convnext_atto.d2_in1k";

/// The weights that the request names or, where it leaves the network open and the data gains by
/// them, the default ones. If any rank lacks those, the request is changed to start from scratch,
/// with a warning.
std::optional<Pretrained> fetch_start(const TrainingJob& job, Request& request, const Task& task,
                                      TrainingData& data);

}  // namespace convoy::detail
