// A run as one HTML page, which loads nothing else and runs no script.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "data/pictures/picture.hpp"
#include "tasks/metrics/evaluation.hpp"

namespace convoy::detail {

struct EpochRecord {
  int64_t epoch = 0;
  int64_t step = 0;
  double seconds = 0;
  /// NaN if no step of the epoch was finite.
  double loss = 0;
  /// On the validation samples, after some of the epochs.
  std::optional<double> validation_loss = {};
  std::optional<double> metric = {};
  /// Each loss by itself, if the run has several.
  std::map<std::string, double> losses = {};
};

struct Report {
  std::string title;
  /// What the run said of itself: topics such as "data", and their lines.
  std::vector<std::pair<std::string, std::string>> facts;
  std::vector<EpochRecord> epochs;
  Evaluation evaluation;
  Examples examples;
  /// TOML.
  std::string recipe;
};

std::string render_report(const Report& report);

}  // namespace convoy::detail
