// What the tasks that make pictures share: their residual network, their loss and their scorer.
#pragma once

#include "tasks/task.hpp"

namespace convoy::detail {

/// Each function of tensors takes a batch of any depth.
class PictureTask : public Task {
 public:
  explicit PictureTask(TaskTraits traits);

  [[nodiscard]] int64_t outputs(const Model& model) const override;
  [[nodiscard]] Tensor answer(const Model& model, const Tensor& inputs,
                              const Tensor& output) const override;
  void check_request(const Request& asked) const override;
  void adapt_input(Preprocessing& input, const SurveyedSamples& train) const override;
  void describe_output(Draft& draft) const override;
  void decide(Draft& draft) const override;
  [[nodiscard]] Augmentation keeping_meaning(Augmentation wanted,
                                             const Draft& draft) const override;
  [[nodiscard]] Network build(const RunPlan& plan, Device device) const override;
  [[nodiscard]] Objective objective(const Model& model, const RunPlan& plan,
                                    const TrainingData& data, Device device) const override;
  [[nodiscard]] std::unique_ptr<Scorer> scorer(const Model& model, Device device,
                                               Examples* examples) const override;

  /// The input to learn or be scored on, when there are only clean pictures. The model's
  /// degradation comes after it.
  [[nodiscard]] virtual Tensor degrade(const Model& /*model*/, const Tensor& clean) const {
    return clean;
  }
  [[nodiscard]] static Tensor spoilt(const Model& model, const Tensor& inputs);
  /// The channels of the true pictures that the network learns to give.
  [[nodiscard]] virtual Tensor learnt_channels(const Tensor& truth) const { return truth; }

  /// What one would get without a model.
  [[nodiscard]] virtual Tensor baseline(const Model& model, const Tensor& inputs) const;
  struct Scoring {
    /// What the baseline is called in a sentence, and under its picture in the report.
    std::string baseline_name;
    std::string caption = "input";
    /// Whether the report shows the input itself in place of the baseline.
    bool shows_input = false;
    /// Whether PSNR is of all the pixels together, and not the mean over the pictures.
    bool pools_pixels = false;
  };
  [[nodiscard]] virtual Scoring scoring(const Model& model) const = 0;

 protected:
  /// For a task that makes its own inputs: takes the targets of pairs for the clean pictures.
  static bool keep_clean_pictures(Samples& samples);
  /// For one that does so only where it has no pairs.
  static bool keep_pictures_and_pairs(Samples& samples);
};

/// A smooth enlargement: what an upscaler starts from, and has to beat.
Tensor enlarge(const Tensor& pictures, int64_t scale);

/// Clamped to the levels that the model's pictures can have.
Tensor within_range(const Tensor& pictures, const PictureOutput& output);

}  // namespace convoy::detail
