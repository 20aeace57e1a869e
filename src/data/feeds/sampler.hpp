#pragma once

#include <vector>

#include "data/targets/targets.hpp"
#include "graph/ranks.hpp"
#include "ops/sampling.hpp"

namespace convoy::detail {

/// Which samples each step reads. The device and the host find the same ones, each by itself.
class Sampler {
 public:
  /// Each sample once in an epoch.
  Sampler(int64_t samples, int64_t reads);
  /// Reads rare classes about as often as the largest. An epoch keeps its length.
  static Sampler balanced(const Labels& labels, int64_t reads);
  /// Reads sample i `repeats[i]` times in an epoch.
  static Sampler repeating(const std::vector<int64_t>& repeats, int64_t reads);

  /// Leaves this rank only its part of each step's reads.
  void share_between(const Communicator& ranks) { own_ = Share::of(reads(), ranks); }
  [[nodiscard]] Share own() const { return own_; }

  /// In each step, by all ranks together. A smaller data set is read whole.
  [[nodiscard]] int64_t reads() const { return order_.batch; }
  [[nodiscard]] int64_t steps_in_epoch() const { return steps_in_epoch_; }

  /// Inside the step's trace: the i64 indices of this rank's reads.
  Tensor trace_indices(Device device);
  /// One of those, once they have been traced. `clock` holds the seed and the step.
  [[nodiscard]] int64_t index_at(const int64_t* clock, int64_t read) const;

 private:
  SampleOrder order_;
  int64_t steps_in_epoch_;
  Share own_;
  /// What the order permutes, unless that is the samples themselves.
  std::vector<int64_t> entries_;
};

}  // namespace convoy::detail
