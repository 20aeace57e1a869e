// Removes noise. It learns from pairs, or from clean pictures to which it adds Gaussian noise.
#include "convoy/ops.hpp"
#include "tasks/picture_task.hpp"

namespace convoy::detail {
namespace {

class Denoise final : public PictureTask {
 public:
  Denoise()
      : PictureTask({.name = "denoise",
                     .form = AnswerForm::picture,
                     .settings = {"noise", "residual"},
                     .restores = true}) {}

  [[nodiscard]] Demand demand(const Choices& chosen, const Model* model) const override {
    if (chosen.noise || (model && !model->picture.noise.empty()))
      return {TargetKind::any, "pictures", keep_clean_pictures};
    if (chosen.degrade_blur || chosen.degrade_noise || chosen.degrade_jpeg ||
        (model && !model->picture.degradation.empty()))
      return {TargetKind::any, "pictures", keep_pictures_and_pairs};
    return {TargetKind::any, "input/ and target/ folders, or a level of --noise to add",
            [](Samples& samples) { return !samples.paired.empty() && !samples.are_masks; }};
  }

  void decide(Draft& draft) const override {
    if (const auto& noise = draft.chosen.noise)
      draft.model.picture.noise = {noise->front(), noise->back()};
    PictureTask::decide(draft);
  }

  [[nodiscard]] Tensor degrade(const Model& model, const Tensor& clean) const override {
    if (model.picture.noise.empty()) return clean;
    const Tensor x = unit_floats(clean);
    const double least = model.picture.noise.at(0) / 255 * model.picture.peak;
    const double most = model.picture.noise.at(1) / 255 * model.picture.peak;
    const Tensor noise = randn(x.shape(), DType::f32, x.device());
    if (least == most) return x + noise * least;
    const Tensor uniform = normal_cdf(randn({x.dim(0), 1, 1, 1}, DType::f32, x.device()));
    return x + noise * (uniform * (most - least) + least);
  }

  [[nodiscard]] Scoring scoring(const Model&) const override { return {"the noisy pictures"}; }
};

}  // namespace

const Task& denoise_task() {
  static const Denoise task;
  return task;
}

}  // namespace convoy::detail
