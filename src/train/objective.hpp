#pragma once

#include "train/loop.hpp"
#include "train/training_data.hpp"

namespace convoy::detail {

/// What a run minimizes: it augments a batch, preprocesses it, and scores the network's answer.
/// A classifier's or segmenter's network loses a final activation, since its loss takes logits.
Objective make_objective(const Model& model, const TrainingData& data, const Settings& settings,
                         Device device);

}  // namespace convoy::detail
