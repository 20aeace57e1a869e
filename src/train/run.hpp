// One run, from data that has been read to the files that it leaves.
#pragma once

#include "train/resumption.hpp"

namespace convoy::detail {

/// `earlier` is the model that a new run starts from, if any, and is on the device.
TrainingResult start_run(const TrainingJob& job, TrainingData data,
                         const std::optional<Model>& earlier, Device device);

/// The checkpoint's model is on the device.
TrainingResult resume_run(const TrainingJob& job, TrainingData data, const Resumption& resumption,
                          Device device);

}  // namespace convoy::detail
