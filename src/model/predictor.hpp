#pragma once

#include <functional>
#include <span>
#include <vector>

#include "convoy/compile.hpp"
#include "data/reading.hpp"
#include "model/model.hpp"

namespace convoy::detail {

/// What a model gives for one sample.
struct RowOutputs {
  /// The network's own output, such as logits, for each of the model's views in turn.
  std::span<const float> raw;
  /// The mean of the views' answers.
  std::span<const double> answer;
  size_t views = 1;
};

/// How many pixels make a good batch when nothing is trained.
CONVOY_EXPORT int64_t pixels_in_a_batch(Device device);

/// From framed pictures or expanded rows to the network's output. It puts the network, which must
/// be on `device`, in evaluation mode.
TensorFunction inference_of(const Model& model, Device device);

/// From the same to the task's answer, which is what the model's ONNX file computes. The model must
/// outlast it.
TensorFunction answers_of(const Model& model, Device device);

/// Runs a model whose answer is a row for each sample. The network computes in float32 on every
/// device, so that answers do not depend on where it runs.
class CONVOY_EXPORT Predictor {
 public:
  using Visit = std::function<void(int64_t sample, const RowOutputs&)>;

  /// The model must outlast it, and its network must be on `device` and keep its weights.
  Predictor(const Model& model, Device device);

  /// Visits the samples in order.
  void run(const Samples& samples, const Visit& visit, Warnings& warnings,
           const OnUnreadable& skip = {}) const;

 private:
  void run_batch(const Tensor& inputs, std::span<const int64_t> samples, const Visit& visit) const;
  void run_table(const Tensor& rows, const Visit& visit) const;
  void run_pictures(const PictureSet& pictures, const Visit& visit, const OnUnreadable& skip) const;

  const Model* model_;
  Device device_;
  Body outputs_of_;
};

/// True unless the model's recipe shows that training did not mirror.
bool has_learnt_mirror_images(const Model& model);

/// The centre and the four corners, and their mirror images if it has learnt those. Throws for a
/// model that does not answer for whole pictures.
CONVOY_EXPORT std::vector<FrameView> multi_crop_views(const Model& model);

/// What a prediction calls each sample. The samples must outlast it.
CONVOY_EXPORT std::function<std::string(int64_t)> sample_namer(const Model& model,
                                                               const Samples& samples);

/// Throws unless the samples are of the kind, pictures or a table, that the model takes.
void require_inputs_for(const Model& model, const Samples& samples, std::string_view origin);

}  // namespace convoy::detail
