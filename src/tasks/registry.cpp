// The tasks. Where several suit some data or an ONNX file, the first is taken.
#include <algorithm>

#include "tasks/task.hpp"

// NAME_task() is defined in NAME.cpp.
#define CONVOY_TASKS(TASK) \
  TASK(classify)           \
  TASK(tag)                \
  TASK(regress)            \
  TASK(segment)            \
  TASK(detect)             \
  TASK(anomaly)            \
  TASK(upscale)            \
  TASK(denoise)            \
  TASK(colorize)           \
  TASK(translate)          \
  TASK(autoencode)

namespace convoy::detail {

#define CONVOY_DECLARE_TASK(name) const Task& name##_task();
CONVOY_TASKS(CONVOY_DECLARE_TASK)  // NOLINT(readability-redundant-declaration): only in a unit

const std::vector<const ModelTask*>& model_tasks() {
#define CONVOY_LIST_TASK(name) &name##_task(),
  static const std::vector<const ModelTask*> tasks{CONVOY_TASKS(CONVOY_LIST_TASK)};
  return tasks;
}

std::vector<std::string_view> names_of(TaskId) {
  std::vector<std::string_view> names(model_tasks().size());
  std::ranges::transform(model_tasks(), names.begin(), &ModelTask::name);
  return names;
}

const Task* task_suiting(const SurveyedSamples& samples) {
  for (const ModelTask* task : model_tasks()) {
    if (whole(*task).suits(samples)) return &whole(*task);
  }
  return nullptr;
}

}  // namespace convoy::detail
