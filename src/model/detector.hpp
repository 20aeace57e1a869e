#pragma once

#include <functional>

#include "convoy/compile.hpp"
#include "data/reading.hpp"
#include "model/model.hpp"
#include "model/suppression.hpp"

namespace convoy::detail {

/// What a detector finds in one picture.
struct Detections {
  /// Of the upright picture.
  Size2 size;
  /// In its pixels, and the best first.
  std::vector<FoundBox> boxes;
  /// The network's output for the whole picture, on the host, if that was asked for.
  Tensor raw = {};
};

struct DetectorOptions {
  /// The longer side of tiles in the picture's pixels, or 0 to look at each picture whole.
  int64_t tile_side = 0;
  /// To score a model: gives every box, whatever its threshold, and the network's output.
  bool gives_all = false;
};

/// Runs a model whose answer is boxes. Any number of threads may use it at once.
class CONVOY_EXPORT Detector {
 public:
  using Visit = std::function<void(int64_t picture, const Detections&)>;

  /// The model must outlast it, and its network must be on `device` and keep its weights.
  Detector(const Model& model, Device device, const DetectorOptions& options = {});

  /// Visits the pictures in order.
  void run(const PictureSet& pictures, const Visit& visit, const OnUnreadable& skip = {}) const;

 private:
  class Batches;

  const Model* model_;
  Device device_;
  DetectorOptions options_;
  std::vector<double> thresholds_;
  Body outputs_of_;
};

}  // namespace convoy::detail
