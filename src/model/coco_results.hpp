// COCO's files, as `predict` meets them: the pictures that one lists, and results under its ids.
#pragma once

#include "model/detector.hpp"
#include "model/predict_files.hpp"

namespace convoy::detail {

/// Whether it is a file of JSON that begins as COCO's annotations do.
bool holds_coco(const Path& path);

/// The pictures that the file lists. They lie below its folder or, if that is named for annotations
/// or labels, below the one above.
Samples read_pictures_of_coco(const Path& file, const ReadOptions& options);

/// A list of boxes, as the `loadRes` of pycocotools takes it. docs/command-line.md says which ids
/// the pictures and the classes get.
class CONVOY_EXPORT CocoResults {
 public:
  /// Finds the annotations among the inputs, or near them. Throws if those give two pictures one
  /// id.
  CocoResults(const Model& model, const std::vector<Input>& inputs, Warnings& warnings);

  /// The files whose ids it uses.
  [[nodiscard]] const std::vector<Path>& annotations() const { return annotations_; }

  /// The text for one picture, which has that place among all those of the inputs.
  std::string entries(size_t place, const std::string& name, const Detections& found);
  /// The text that follows the last picture's.
  [[nodiscard]] std::string ending() const { return has_begun_ ? "\n]\n" : "[]\n"; }

 private:
  std::vector<Path> annotations_;
  /// In JSON. A picture without one is left out.
  std::vector<std::string> image_ids_, category_ids_;
  bool has_begun_ = false;
};

}  // namespace convoy::detail
