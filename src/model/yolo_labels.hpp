#pragma once

#include "model/detector.hpp"
#include "model/predict_files.hpp"

namespace convoy::detail {

/// A detector's boxes as YOLO's label files: one for each picture, and `classes.txt`.
class CONVOY_EXPORT YoloLabels {
 public:
  /// The folder mirrors the inputs' subfolders. Throws if a file is there already, unless that is
  /// forced, or is a list of the very same classes.
  YoloLabels(const Model& model, const std::vector<Input>& inputs, const Path& folder, bool force);

  /// For each picture of the inputs in turn, and then for the classes if their list is to be
  /// written.
  [[nodiscard]] const std::vector<Path>& files() const { return files_; }

  /// Keeps the boxes of the picture that has that place among those.
  void add(size_t place, const Detections& found);
  /// Writes all that it has kept. If that fails, it removes the files that it has added.
  void write() const;

 private:
  void require_room() const;

  bool force_;
  std::vector<int64_t> numbers_;
  std::vector<Path> files_;
  /// For each file, unless its picture was skipped.
  std::vector<std::optional<std::string>> texts_;
};

}  // namespace convoy::detail
