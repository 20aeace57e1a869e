// What would stop or spoil a run later is found before it starts.
#pragma once

#include "train/feeding.hpp"
#include "train/recipe.hpp"
#include "train/training_data.hpp"

namespace convoy::detail {

void require_shift_fits(const Recipe& recipe, const TrainingData& data);

/// A class that was named, and has no samples, often means that the names are shifted.
void check_named_classes(const Settings& settings, const TrainingData& data, Warnings& warnings);

/// Whether the model can be scored on it.
void check_validation_data(const Model& model, const TrainingData& data, Warnings& warnings);

/// Whether a batch has samples for every rank.
void check_shares(const Feeding& feeding, const Settings& settings, const Communicator& ranks,
                  Warnings& warnings);

}  // namespace convoy::detail
