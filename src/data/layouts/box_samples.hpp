// Reads the boxes of one part, whatever their format.
#pragma once

#include "data/annotations/drawn_boxes.hpp"
#include "data/layouts/division.hpp"

namespace convoy::detail {

/// What a file says of one picture. Both are null for a picture that has no file.
struct BoxAnnotation {
  std::shared_ptr<const BoxedPicture> picture;
  std::shared_ptr<const BoxClasses> classes;
};

struct BoxAnnotator {
  /// Of a picture's annotation, for messages.
  std::function<std::string(int64_t picture)> name;
  /// Throws the cause if it is of no use. Any number of threads may call it.
  std::function<BoxAnnotation(int64_t picture)> read;
  /// Those of all parts.
  PicturePlaces pictures = {};
  /// For a table: those that --target names.
  std::vector<std::string> target_columns = {};
};

/// Where no picture has a box, the samples have no targets.
Samples read_boxed(const SharedInventory& inventory, const BoxAnnotator& annotator,
                   const PicturePlaces& places, const ReadOptions& options);

}  // namespace convoy::detail
