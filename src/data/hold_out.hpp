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

  friend bool operator==(const HoldOutRecord&, const HoldOutRecord&) = default;
  void attributes(auto& visit) {
    visit("fraction", fraction);
    visit("seed", seed);
    visit("fingerprint", fingerprint);
  }
};

struct HeldOut {
  SurveyedSamples train;
  SurveyedSamples validation;
};

/// Takes the fraction from each class, if there are classes: at least one sample, but never the
/// last.
HeldOut hold_out(const SurveyedSamples& samples, double fraction, uint64_t seed);

}  // namespace convoy::detail
