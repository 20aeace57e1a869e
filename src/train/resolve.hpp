// From what was asked, and what the data is, to a plan. The choices that are made here may improve
// between releases, so each ends up in the recipe that the model keeps.
#pragma once

#include "tasks/task.hpp"

namespace convoy::detail {

/// Where a run computes.
struct Machine {
  Device device;
  Communicator ranks;
};

/// `earlier` is the model that the run goes on from, and `backbone` what a new one starts from.
/// Either may be null.
RunPlan resolve(const Request& asked, const Task& task, const TrainingData& data,
                const Model* earlier, const Pretrained* backbone, const Machine& machine);

/// The plan of a run that is resumed. No default has a say, since they may have changed.
RunPlan resolve_again(const Request& kept, const Model& model, const Machine& machine);

/// The plan's model, with the network and the weights that the run starts with.
Model build_model(const RunPlan& plan, Device device, Warnings& warnings);

/// The preprocessing that a new model of the task gets where nothing is asked.
Preprocessing default_preprocessing(const Task& task, const SurveyedSamples& train);

}  // namespace convoy::detail
