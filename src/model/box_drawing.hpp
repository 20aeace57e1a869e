// What `predict --draw` writes for a detector.
#pragma once

#include "model/detector.hpp"
#include "model/drawing.hpp"

namespace convoy::detail {

/// The picture with each box in its class's colour, and with its name and score where there is
/// room. If some name has none, a legend tells the colours. A tiny picture is enlarged.
CONVOY_EXPORT Picture with_boxes_drawn(const Picture& picture, std::span<const FoundBox> boxes,
                                       const std::vector<std::string>& names,
                                       Drawing::Use use = Drawing::Use::file);

/// Throws a UsageError, which points to `--draw`, if a detector's output is named like a picture.
CONVOY_EXPORT void refuse_picture_for_boxes(const Path& output);

/// Writes the drawings of a set's pictures, a few at a time on the host's threads.
class CONVOY_EXPORT BoxDrawings {
 public:
  /// The arguments must outlast it. There is a file for each picture.
  BoxDrawings(const Model& model, const PictureSet& pictures, std::span<const Path> files)
      : model_(&model), pictures_(&pictures), files_(files) {}

  void add(int64_t picture, const Detections& found);
  /// Writes those that still wait.
  void flush();

 private:
  const Model* model_;
  const PictureSet* pictures_;
  std::span<const Path> files_;
  std::vector<Numbered<std::vector<FoundBox>>> waiting_;
  int64_t waiting_pixels_ = 0;
};

}  // namespace convoy::detail
