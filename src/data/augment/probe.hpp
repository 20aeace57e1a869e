// Tells from the training data which augmentations would change what a target means: those whose
// changed samples spoil a nearest-neighbour classifier of the unchanged ones.
#pragma once

#include <vector>

#include "data/augment/augment.hpp"
#include "data/preprocessing.hpp"
#include "data/survey.hpp"

namespace convoy::detail {

/// The flips, shifts and crops of `wanted` under which the pictures keep these labels.
Augmentation keeping_labels(Augmentation wanted, const SurveyedSamples& train, const Labels& labels,
                            const Preprocessing& preprocessing);

/// The flips, zooms, rotations and colour jitter of `wanted` under which no class's pixels look
/// like another's.
Augmentation keeping_masks(Augmentation wanted, const SurveyedSamples& train,
                           const Preprocessing& preprocessing, const MaskFormat& masks);
/// The flips, zooms and colour jitter of `wanted` under which no class's objects look like
/// another's.
Augmentation keeping_boxes(Augmentation wanted, const SurveyedSamples& train,
                           const Preprocessing& preprocessing);
/// Whether mirroring makes pixels of one hue look like those of another, judged by lightness alone.
bool mirroring_confuses_colours(const SurveyedSamples& train, const Preprocessing& preprocessing);

/// Whether some names speak of the left, and some of the right.
bool names_both_sides(const std::vector<std::string>& classes);

struct ProbeSamples {
  /// f32[N, F] on the CPU.
  Tensor features;
  /// From 0.
  std::vector<int64_t> classes;
  /// Samples of one source, such as a picture, are never each other's neighbours.
  std::vector<int64_t> sources;
};

/// Whether the changed samples of one class come to look like another. Each of `changed` has the
/// features of all the samples, after a change that is meant to keep their classes.
bool confuses_classes(const ProbeSamples& samples, const Tensors& changed);

}  // namespace convoy::detail
