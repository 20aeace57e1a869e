// What a run reads before anything is decided: the model that it starts from, and its data.
#pragma once

#include "data/layouts/source.hpp"
#include "model/pretrained.hpp"
#include "tasks/task.hpp"

namespace convoy::detail {

/// What came before a run.
struct Start {
  /// The model that it goes on from, or resumes.
  std::optional<Model> model = {};
  /// That model's record, or else that of the model whose weights it starts from.
  std::optional<HoldOutRecord> hold_out = {};
  bool is_resumed = false;
  /// What a new model starts from.
  std::optional<Pretrained> backbone = {};
};

/// What the files of `model` and `weights` give, on the CPU.
Start open_start(const Request& asked, Warnings& warnings);

/// How to find the data of a task, which may be null, and for a model, if there is one.
CONVOY_EXPORT LayoutChoices layout_choices(const Choices& chosen, const ModelTask* task,
                                           const Model* model);
/// The data of a run.
DataSource open_data(const Path& path, const Request& asked, const Start& start);

struct TaskData {
  const Task* task;
  TrainingData data;
};

/// Finds the task too, and checks that it has a use for each setting.
TaskData load_training_data(const DataSource& source, const Request& asked, const Start& start,
                            const Communicator& ranks);

}  // namespace convoy::detail
