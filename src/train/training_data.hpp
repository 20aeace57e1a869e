#pragma once

#include <string>

#include "data/readers/source.hpp"
#include "model/model.hpp"
#include "train/recipe.hpp"

namespace convoy::detail {

/// What a run trains on, and what it is scored on.
struct TrainingData {
  Samples train;
  Samples validation;
  /// The name of the validation samples' part.
  std::string split;
  HoldOutRecord hold_out;
  /// Whether the model that the run goes on from has trained on some of `validation`.
  bool is_tainted = false;
  std::vector<Path> files;
};

TrainingData load_training_data(const Path& path, const Recipe& recipe);

/// Frames the pictures and puts them on the device. The transform normalizes them.
Dataset to_dataset(const Samples& samples, const Preprocessing& preprocessing, Device device);

}  // namespace convoy::detail
