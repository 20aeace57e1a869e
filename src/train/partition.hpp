// Keeps the samples that train, those that choose the weights and those that score apart.
#pragma once

#include "train/training_data.hpp"

namespace convoy::detail {

/// Begins the record of the data, whose `train` is still whole.
void begin_record(TrainingData& data, const Past& past, const Settings& settings);

/// Moves a part of `train` to the validation samples. Throws if none can be spared.
void hold_out_validation(TrainingData& data, const Past& past, const Settings& settings);

/// Those of the samples that neither this run nor an earlier one trains on.
SurveyedSamples without_copies(const SurveyedSamples& samples, const TrainingData& data);

/// For a run that keeps its best weights: finds samples that may choose them, and a `test` part to
/// score them on. Says whether there are such samples.
bool prepare_to_choose(TrainingData& data, const Settings& settings);

/// Ends the record with the samples that train.
void finish_record(TrainingData& data);

}  // namespace convoy::detail
