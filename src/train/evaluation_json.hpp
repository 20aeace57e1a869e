#pragma once

#include <nlohmann/json.hpp>

#include "model/task.hpp"
#include "train/evaluation.hpp"

namespace convoy::detail {

/// Under the keys that docs/command-line.md lists.
CONVOY_EXPORT nlohmann::ordered_json json_of(Task task, const Evaluation& result);

}  // namespace convoy::detail
