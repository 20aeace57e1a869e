// Masks that are drawn from outlines each time they are read.
#pragma once

#include <memory>

#include "data/annotations/formats.hpp"
#include "data/samples.hpp"

namespace convoy::detail {

/// One picture's sound outlines, and the names of their labels.
struct Annotation {
  std::shared_ptr<const OutlinedPicture> picture;
  std::shared_ptr<const ClassNames> classes;
};

/// Gives the samples their masks, under these names. The first class is the background. The others
/// are those of the options, or else those that some outline has.
void set_drawn_masks(Samples& samples, std::vector<std::string> names,
                     std::vector<Annotation> annotations, const ReadOptions& options);

}  // namespace convoy::detail
