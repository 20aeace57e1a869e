// Turns each picture into another of its size, with any channels. It learns from pairs.
#include "model/foreign_onnx.hpp"
#include "tasks/picture_task.hpp"

namespace convoy::detail {
namespace {

class Translate final : public PictureTask {
 public:
  Translate() : PictureTask({"translate", AnswerForm::picture, {"residual"}}) {}

  [[nodiscard]] Match match(const GraphResult& result) const override {
    return result.is_row() ? Match::none : Match::plain;
  }

  [[nodiscard]] bool suits(const SurveyedSamples& samples) const override {
    return !samples.paired.empty();
  }

  [[nodiscard]] Demand demand(const Choices&, const Model*) const override {
    return {TargetKind::any, "input/ and target/ folders of pictures",
            [](Samples& samples) { return !samples.paired.empty(); }};
  }

  [[nodiscard]] Scoring scoring(const Model& model) const override {
    const bool keeps_channels = outputs(model) == model.preprocessing.channels;
    return {.baseline_name = keeps_channels ? "the inputs" : "the mean colour",
            .shows_input = true};
  }
};

}  // namespace

const Task& translate_task() {
  static const Translate task;
  return task;
}

}  // namespace convoy::detail
