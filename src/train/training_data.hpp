#pragma once

#include <functional>
#include <string>

#include "data/layouts/source.hpp"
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
  SampleKeys train_keys;
  /// What gives the run its score: `given_validation` without the copies of training samples.
  SurveyedSamples validation;
  SurveyedSamples given_validation;
  /// The name of the validation samples' part.
  std::string split = "val";
  /// Where that is `test`, which chooses nothing: what is held out to choose the weights.
  std::optional<SurveyedSamples> tuning;
  /// Reads a `test` part beside the validation samples. Empty if there is none.
  std::function<SurveyedSamples()> read_test;
  /// That part, if it is to be scored.
  std::optional<SurveyedSamples> test;
  HoldOutRecord hold_out;
  /// For a table: measured on `train`, unless the run goes on from a model.
  std::optional<TableFormat> table;
  /// The tables and arrays that were read.
  std::vector<Path> files;
  /// Samples of both parts that `skip_bad` has left out.
  int64_t unreadable = 0;
  Warnings warnings;
};

/// What came before a run.
struct Past {
  /// The model that it goes on from, or resumes.
  std::optional<Model> model = {};
  /// That model's, or else that of the model whose weights it starts from.
  std::optional<HoldOutRecord> hold_out = {};
  bool is_resumed = false;
};

/// Finds the task too.
TrainingData load_training_data(const DataSource& source, const Recipe& asked, const Past& past,
                                const Communicator& ranks);

}  // namespace convoy::detail
