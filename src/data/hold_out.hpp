#pragma once

#include "data/survey.hpp"

namespace convoy::detail {

/// The data that a run was given, and which of its samples were kept out of training.
struct HoldOutRecord {
  /// Zero when the run was scored on other data.
  double fraction = 0;
  int64_t seed = 0;
  /// Of the data before the split.
  int64_t fingerprint = 0;
  /// From `marks_of` the training samples.
  std::vector<int64_t> marks = {};

  [[nodiscard]] bool splits_like(const HoldOutRecord& other) const {
    return fraction == other.fraction && seed == other.seed && fingerprint == other.fingerprint;
  }
  /// Whether the run has trained on many of these samples, however the data has changed since.
  [[nodiscard]] bool has_seen(const SurveyedSamples& samples,
                              const std::optional<TableFormat>& format) const;

  void attributes(auto& visit) {
    visit("fraction", fraction);
    visit("seed", seed);
    visit("fingerprint", fingerprint);
    visit("marks", marks);
  }
};

/// The checksums of a few samples, chosen by their contents alone. A table needs its format.
std::vector<int64_t> marks_of(const SurveyedSamples& samples,
                              const std::optional<TableFormat>& format);

struct HeldOut {
  SurveyedSamples train;
  SurveyedSamples validation;
};

/// Takes the fraction from each class, if there are classes: at least one sample, but never the
/// last.
HeldOut hold_out(const SurveyedSamples& samples, double fraction, uint64_t seed);

}  // namespace convoy::detail
