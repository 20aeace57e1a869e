#pragma once

#include <string>

#include "data/readers/source.hpp"
#include "model/model.hpp"
#include "train/recipe.hpp"

namespace convoy::detail {

/// What a run trains on, and what it is scored on.
struct TrainingData {
  Path path;
  /// For people: "class folders".
  std::string layout;
  Task task = Task::classify;
  /// How many times the input's sides those of the result are.
  int64_t scale = 1;
  SurveyedSamples train;
  SurveyedSamples validation;
  /// The name of the validation samples' part.
  std::string split = "val";
  HoldOutRecord hold_out;
  /// For a table: measured on `train`, unless the run goes on from a model.
  std::optional<TableFormat> table;
  /// The tables and arrays that were read.
  std::vector<Path> files;
  /// Samples of both parts that `skip_bad` has left out.
  int64_t unreadable = 0;
  Warnings warnings;
};

/// Finds the task too. `earlier` is the model that the run goes on from, if any.
TrainingData load_training_data(const DataSource& source, const Recipe& asked,
                                const std::optional<Model>& earlier, const Communicator& ranks);

}  // namespace convoy::detail
