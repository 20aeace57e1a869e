// Where in a picture a model's answer for the whole of it comes from.
#pragma once

#include "model/drawing.hpp"
#include "model/predictor.hpp"

namespace convoy::detail {

class CONVOY_EXPORT Explainer {
 public:
  /// The model must outlast it, and its network must be on `device`.
  Explainer(const Model& model, Device device);

  /// f32[1, 1, h, w] from 0 to 1, on the host, which covers the frame. `row` is that picture's.
  [[nodiscard]] Tensor heat_of(const Tensor& frame, const RowOutputs& row) const;
  /// The picture under that heat, with its answer as the legend.
  [[nodiscard]] Picture drawing_of(const Picture& picture, const RowOutputs& row,
                                   Drawing::Use use = Drawing::Use::file) const;

 private:
  const Model* model_;
  Device device_;
  Compiled<std::function<Tensor(const Tensor&, const Tensor&)>> evidence_;
};

/// The places that speak for any of some weighted sums of the logits, each scaled to a peak of 1.
Tensor heat_of_evidence(const ModelTask::Evidence& evidence,
                        const std::vector<std::vector<float>>& sums);

}  // namespace convoy::detail
