// Enlarges pictures by a whole factor. It learns from pairs, or from pictures that it shrinks.
#include "convoy/ops.hpp"
#include "model/foreign_onnx.hpp"
#include "tasks/picture_task.hpp"

namespace convoy::detail {
namespace {

/// How many times its input's sides those of the first target are, or 0 without surveyed pairs.
int64_t scale_of_pairs(const SurveyedSamples& samples) {
  if (samples.paired_facts.empty()) return 0;
  return samples.paired_facts[0].size[0] / samples.facts[0].size[0];
}

int64_t scale_for(const Draft& draft) {
  const std::optional<int64_t> chosen = draft.asked.chosen.scale;
  if (!draft.earlier)
    return chosen.value_or(std::max<int64_t>(scale_of_pairs(draft.data.train), 2));
  const int64_t scale = draft.earlier->picture.scale;
  if (chosen.value_or(scale) == scale) return scale;
  draft.given.rethrow({"scale", fmt::format("the model to go on from has the scale {}", scale)});
}

class Upscale final : public PictureTask {
 public:
  Upscale()
      : PictureTask({.name = "upscale",
                     .form = AnswerForm::picture,
                     .settings = {"scale", "residual"},
                     .restores = true}) {}

  [[nodiscard]] Match match(const GraphResult& result) const override {
    const bool enlarges =
        !result.is_row() && result.has_input_channels() && result.shape[2] > result.input[2];
    return enlarges ? Match::plain : Match::none;
  }

  [[nodiscard]] bool suits(const SurveyedSamples& samples) const override {
    return scale_of_pairs(samples) >= 2;
  }

  [[nodiscard]] Demand demand(const Choices&, const Model*) const override {
    return {TargetKind::any, "pictures", keep_pictures_and_pairs};
  }

  void describe_output(Draft& draft) const override {
    PictureTask::describe_output(draft);
    draft.model.picture.scale = scale_for(draft);
  }

  void decide(Draft& draft) const override {
    draft.chosen.scale = scale_for(draft);
    PictureTask::decide(draft);
  }

  [[nodiscard]] Tensor degrade(const Model& model, const Tensor& clean) const override {
    const Pair size(clean.dim(2) / model.picture.scale, clean.dim(3) / model.picture.scale);
    return within_range(resize(unit_floats(clean), size, {Interpolation::bicubic, true}),
                        model.picture);
  }

  [[nodiscard]] Scoring scoring(const Model&) const override { return {"bicubic", "bicubic"}; }
};

}  // namespace

const Task& upscale_task() {
  static const Upscale task;
  return task;
}

}  // namespace convoy::detail
