// What `--resume` finds, and whether the job may go on with it.
#pragma once

#include "data/splits/training_data.hpp"
#include "train/checkpoint.hpp"
#include "train/job.hpp"

namespace convoy::detail {

struct Resumption {
  /// The checkpoint or, if the run has finished, its model.
  Path path;
  bool is_finished = false;
  Checkpoint checkpoint;
  Request request;

  /// Throws, and names the part, unless the data has the contents that the run began with.
  void require_same(const TrainingData& data) const;
};

/// Of the names of the labels and of the tables' columns.
int64_t names_fingerprint(const TrainingData& data);

/// Nothing if there is no such file.
std::optional<int64_t> checksum_of_weights(const Path& file);

/// Nothing for a job that starts afresh. Throws if that would cost a checkpoint which the job has
/// not given up, or if the job's settings are not those of the earlier run.
std::optional<Resumption> find_resumption(const TrainingJob& job);

}  // namespace convoy::detail
