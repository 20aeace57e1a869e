// Gives grey pictures colours. In CIELAB, the network sees L and gives a and b.
#include "convoy/ops.hpp"
#include "data/augment/probe.hpp"
#include "tasks/picture_task.hpp"

namespace convoy::detail {
namespace {

Tensor with_colours(const Tensor& inputs, const Tensor& a_and_b) {
  return lab_to_rgb(concat({lightness_of(unit_floats(inputs)), a_and_b}));
}

class Colorize final : public PictureTask {
 public:
  Colorize() : PictureTask({"colorize", AnswerForm::picture, {"residual"}}) {}

  [[nodiscard]] int64_t outputs(const Model&) const override { return 2; }
  [[nodiscard]] int64_t answer_channels(const Model&) const override { return 3; }

  void validate(const Model& model) const override {
    if (!model.preprocessing.lightness)
      fail("the preprocessing does not suit the task, {}", name());
    model.output_scaling.validate(outputs(model));
  }

  [[nodiscard]] Tensor answer(const Model& model, const Tensor& inputs,
                              const Tensor& output) const override {
    return with_colours(inputs, model.output_scaling.restore(output));
  }

  [[nodiscard]] Demand demand(const Choices&, const Model*) const override {
    return {TargetKind::any, "pictures", keep_clean_pictures};
  }

  void adapt_input(Preprocessing& input, const SurveyedSamples&) const override {
    if (!is_grey_or_rgb(input.channels))
      fail("colours are learnt from RGB, and the pictures have {} channels", input.channels);
    if (input.channels != 3) fail("there are no colour pictures to learn colours from");
    input.lightness = true;
  }

  [[nodiscard]] Augmentation keeping_meaning(Augmentation wanted,
                                             const Draft& draft) const override {
    return {.flip = wanted.flip &&
                    !mirroring_confuses_colours(draft.data.train, draft.model.preprocessing)};
  }

  [[nodiscard]] Tensor learnt_channels(const Tensor& truth) const override {
    return colours_of(unit_floats(truth));
  }

  [[nodiscard]] Tensor baseline(const Model&, const Tensor& inputs) const override {
    const Tensor x = unit_floats(inputs);
    return with_colours(x, zeros(x, 2));
  }

  /// Some colour pictures are nearly grey, and their near-infinite baselines would swamp a mean.
  [[nodiscard]] Scoring scoring(const Model&) const override {
    return {.baseline_name = "the grey pictures", .pools_pixels = true};
  }
};

}  // namespace

const Task& colorize_task() {
  static const Colorize task;
  return task;
}

}  // namespace convoy::detail
