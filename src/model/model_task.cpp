#include "model/model_task.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "model/foreign_onnx.hpp"
#include "nn/analysis/features.hpp"

namespace convoy::detail {

void ModelTask::require_taken(std::string_view key) const {
  if (!takes(key)) fail<UsageError>("--{} is only for {}", key, tasks_that_take(key));
}

int64_t ModelTask::outputs(const Model& model) const { return std::ssize(model.names); }

Shape ModelTask::output_shape(const Model& model) const {
  Shape sample{outputs(model)};
  if (paints()) {
    for (const int64_t side : model.preprocessing.size)
      sample.push_back(side * model.picture.scale);
  }
  return sample;
}

void ModelTask::validate(const Model& model) const {
  if (model.preprocessing.lightness) fail("the preprocessing does not suit the task, {}", name());
  if (!takes("classes")) model.output_scaling.validate(outputs(model));
}

Network ModelTask::embedding(const Model& model, Device /*device*/) const {
  return embedding_network(*model.network);
}

void ModelTask::adopt(Model& model, const GraphResult& result, Device /*device*/) const {
  model.output_scaling = Scaling::identity(result.channels());
}

const ModelTask& task_of(TaskId id) { return *model_tasks().at(static_cast<size_t>(id)); }

TaskId id_of(const ModelTask& task) {
  return static_cast<TaskId>(std::ranges::find(model_tasks(), &task) - model_tasks().begin());
}

const ModelTask* task_called(std::string_view name) {
  const auto found = std::ranges::find(model_tasks(), name, &ModelTask::name);
  return found == model_tasks().end() ? nullptr : *found;
}

std::string tasks_that_take(std::string_view key) {
  std::vector<std::string_view> names;
  for (const ModelTask* task : model_tasks()) {
    if (task->takes(key)) names.push_back(task->name());
  }
  if (names.size() < 2) return names.empty() ? "" : fmt::format("the task {}", names.front());
  return fmt::format("the tasks {} and {}",
                     fmt::join(std::span(names).first(names.size() - 1), ", "), names.back());
}

}  // namespace convoy::detail
