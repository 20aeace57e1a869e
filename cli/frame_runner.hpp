#pragma once

#include "frame_sink.hpp"
#include "model/explainer.hpp"
#include "prediction.hpp"

namespace convoy::detail::cli {

/// Where the answers for one video go. Each may be null.
struct FrameOutlets {
  FrameSink *results, *drawings;
  RowSink* rows;
};

/// Takes frames through the models of a prediction, whatever the last one's task.
class FrameRunner {
 public:
  /// The job must outlast it.
  explicit FrameRunner(const Prediction& job);

  /// `first` is the number of the first frame in its video.
  void run(const std::string& video, int64_t first, const std::vector<Frame>& frames,
           const FrameOutlets& outlets) const;

 private:
  struct Batch;

  void paint(const PictureSet& pictures, int64_t first, Batch& batch) const;
  void detect(const PictureSet& pictures, int64_t first, Batch& batch) const;
  void answer(const Samples& samples, int64_t first, Batch& batch) const;

  const Model* model_;
  PainterChain chain_;
  std::unique_ptr<Painter> painter_;
  std::unique_ptr<Detector> detector_;
  std::unique_ptr<Predictor> predictor_;
  std::unique_ptr<Explainer> explainer_;
};

}  // namespace convoy::detail::cli
