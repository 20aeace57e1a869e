#pragma once

#include "model/model.hpp"

namespace convoy::detail {

/// What upscale, denoise, colorize and translate do around their network. Each function takes a
/// batch on the task's device, in any depth, and gives f32.
class PictureTask {
 public:
  PictureTask(const Model& model, Device device);

  /// The input to learn or be scored on, when there are only clean pictures. Noise is random.
  [[nodiscard]] Tensor degrade(const Tensor& clean) const;
  /// What the network should give for these pictures to come out.
  [[nodiscard]] Tensor target_for(const Tensor& truth) const;
  /// The pictures that the network's output stands for, unclamped.
  [[nodiscard]] Tensor finish(const Tensor& inputs, const Tensor& output) const;

  /// What one would get without a model, and its name.
  [[nodiscard]] Tensor baseline(const Tensor& inputs) const;
  [[nodiscard]] std::string baseline_name() const;

 private:
  [[nodiscard]] Tensor with_colours(const Tensor& inputs, const Tensor& a_and_b) const;

  Task task_;
  PictureOutput output_;
  int64_t output_channels_;
  bool keeps_channels_;
  TensorFunction to_floats_, normalize_target_, restore_output_;
};

/// A smooth enlargement: what an upscaler starts from, and has to beat.
Tensor enlarge(const Tensor& pictures, int64_t scale);

}  // namespace convoy::detail
