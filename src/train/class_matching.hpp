// Finds the labels of some data among the classes of a model.
#pragma once

#include "data/survey.hpp"

namespace convoy::detail {

/// Whether each is a whole number from 0 up.
bool are_all_places(const std::vector<std::string>& names);

/// For each of the labels' names, its place among a model's classes, or -1. Classes are matched by
/// name. Numbered labels stand for places if the classes have real names.
std::vector<int64_t> match_classes(const Labels& labels, const std::vector<std::string>& classes);

struct KnownSamples {
  Samples samples;
  /// Of each one's class.
  std::vector<int64_t> places;
};
/// Leaves out, with a warning, the samples whose class is not among `classes`. Throws if all are.
KnownSamples keep_known_classes(const Samples& samples, const std::vector<std::string>& classes,
                                Warnings& warnings);

}  // namespace convoy::detail
