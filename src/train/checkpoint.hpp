// An unfinished run, as a file. docs/formats.md describes it.
#pragma once

#include "model/model.hpp"
#include "train/loop.hpp"

namespace convoy::detail {

struct Checkpoint {
  /// With the weights of that moment, and the recipe that the run follows.
  Model model;
  LoopState state = {};
  /// That of the training samples is in the model.
  int64_t validation_fingerprint = 0;
  int64_t names_fingerprint = 0;
  /// Of the file that `weights` named, by which it is known under another name.
  std::optional<int64_t> weights_checksum = {};
  /// What later losses are held against; at least 1.
  double first_loss = 0;
  /// The lines that the run's log has so far.
  std::string log = {};
};

void save_checkpoint(const Path& path, const Checkpoint& checkpoint);
/// Its tensors are on the CPU.
Checkpoint load_checkpoint(const Readable& source);

}  // namespace convoy::detail
