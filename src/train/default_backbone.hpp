// Which named weights a new model starts from, and what becomes of a run that cannot have them.
#pragma once

#include "model/pretrained.hpp"
#include "tasks/task.hpp"
#include "train/job.hpp"

namespace convoy::detail {

inline constexpr std::string_view default_weights = "convnext_atto.d2_in1k";

/// Less data trains in seconds from scratch, and is seldom of photographs.
bool has_many_pixels(const TrainingData& data);

/// The name of the built-in recipe that fine-tunes a backbone.
std::string_view backbone_recipe(const Task& task);

/// The weights that the request names or, where it leaves the network open and the data gains by
/// them, the best that its time affords. If any rank lacks those, the request is changed to start
/// from scratch, with a warning.
std::optional<Pretrained> fetch_start(const TrainingJob& job, Request& request, const Task& task,
                                      TrainingData& data, Device device);

/// The network for the perceptual loss of a realistic run. Unless the request asks for that loss, a
/// run goes without it where the network is not at hand, and the request is changed to say so.
std::optional<Pretrained> fetch_perceiver(const TrainingJob& job, Request& request,
                                          TrainingData& data);

}  // namespace convoy::detail
