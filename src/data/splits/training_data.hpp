// The samples of a run: those that train, those that choose its weights, and those that score it.
#pragma once

#include <functional>
#include <string>

#include "data/splits/hold_out.hpp"

namespace convoy::detail {

struct TrainingData {
  Path path;
  /// For people: "class folders".
  std::string layout;
  SurveyedSamples train;
  SampleKeys train_keys;
  /// What gives the run its score: `given_validation` without the copies of training samples.
  SurveyedSamples validation;
  SurveyedSamples given_validation;
  /// The name of the validation samples' part.
  std::string split = "val";
  /// Where that is `test`, which chooses nothing: what is held out to choose in its place.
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

  /// The samples that may choose weights and thresholds, or null if there are none.
  [[nodiscard]] const SurveyedSamples* choosing() const {
    if (tuning) return &*tuning;
    return split == "test" ? nullptr : &validation;
  }
};

/// What the user has said of the split, and what an earlier run has done.
struct SplitOptions {
  std::optional<double> fraction = {};
  int64_t seed = 0;
  /// Of the model that the run starts from, or resumes.
  std::optional<HoldOutRecord> earlier = {};
  bool is_resumed = false;
};

/// Begins the record of the data, whose `train` is still whole.
void begin_record(TrainingData& data, const SplitOptions& options);

/// Moves a part of `train` to the validation samples. Throws if none can be spared.
void hold_out_validation(TrainingData& data, const SplitOptions& options);

/// Those of the samples that neither this run nor an earlier one trains on.
SurveyedSamples without_copies(const SurveyedSamples& samples, const TrainingData& data);

/// For a run that chooses weights or thresholds: holds out samples for that if it must, and
/// otherwise reads the `test` part, on which the choice is then scored.
void prepare_to_choose(TrainingData& data);

/// Ends the record with the samples that train.
void finish_record(TrainingData& data);

/// The reader's warnings, and lines on the files that were left out.
Warnings warnings_of(const Samples& samples);

/// The warning that samples of a part are not scored, since training has them.
std::string describe_copies(int64_t count, std::string_view part);

}  // namespace convoy::detail
