// Squeezes each picture into a short code, and paints it again from that.
#include "base/limits.hpp"
#include "convoy/ops.hpp"
#include "model/embedding.hpp"
#include "nn/analysis/features.hpp"
#include "ops/convert.hpp"
#include "tasks/picture_task.hpp"
#include "tasks/realistic.hpp"

namespace convoy::detail {
namespace {

class Autoencode final : public PictureTask {
 public:
  Autoencode()
      : PictureTask({.name = "autoencode",
                     .form = AnswerForm::picture,
                     .settings = {"code", "embed"},
                     .keeps_frame = true}) {}

  void validate(const Model& model) const override {
    PictureTask::validate(model);
    model.codes.validate();
  }

  [[nodiscard]] Network embedding(const Model& model, Device device) const override {
    const Network encoder =
        network_up_to(*model.network, narrowest_value(*model.network, model.input_type(2), device));
    std::vector<Network::Node> nodes = encoder.nodes();
    nodes.push_back({Reshape{{0, -1}}, {encoder.output()}, {"%code"}, ""});
    return {nodes, "%code", encoder.state(), encoder.trainable()};
  }

  [[nodiscard]] Demand demand(const Choices&, const Model*) const override {
    return {TargetKind::any, "pictures", [](Samples& samples) {
              samples.paired = {};
              return !samples.pictures.empty();
            }};
  }

  void check_request(const Request& asked) const override {
    PictureTask::check_request(asked);
    if (asked.chosen.code && asked.has_network() && asked.chosen.model != "autoencoder")
      asked.given.rethrow({"code", "'code' is for the network autoencoder; any other has its own"});
  }

  void describe_output(Draft& draft) const override {
    PictureTask::describe_output(draft);
    if (draft.chosen.code || draft.chosen.model != "autoencoder") return;
    const auto [height, width] = draft.model.preprocessing.size;
    const int64_t by_size =
        std::min<int64_t>(round_up(std::llround(std::sqrt(height * width)), 32), 128);
    draft.chosen.code = std::clamp<int64_t>(height * width / 4, 1, by_size);
  }

  /// Its input is never added to its result.
  void decide(Draft& draft) const override {
    if (draft.earlier && draft.model.preprocessing.size != draft.earlier->preprocessing.size) {
      draft.given.rethrow({"size", fmt::format("an autoencoder keeps its frame, of {}",
                                               fmt::join(draft.earlier->preprocessing.size, "x"))});
    }
    draft.model.codes = {};
    decide_on_critic(draft);
  }

  [[nodiscard]] Objective objective(const Model& model, const RunPlan& plan,
                                    const TrainingData& data, Device device) const override {
    const TensorType input = model.input_type(1);
    const int64_t length = embedding(model, device).infer_output(input, device).size();
    if (length >= input.size()) {
      fail<UsageError>(
          "the network has no bottleneck: {} numbers pass its narrowest point, and a picture has "
          "{}",
          length, input.size());
    }
    if (length > limits::code_length.most)
      fail<UsageError>("cannot use the network: {}", limits::code_length.excess());
    return PictureTask::objective(model, plan, data, device);
  }

  bool summarize(Model& model, const Samples& train, Device device) const override {
    constexpr int64_t enough = 10'000;
    const int64_t count = std::min(train.count(), enough);
    std::vector<int64_t> spread(count);
    for (int64_t i = 0; i < count; ++i) spread[i] = i * train.count() / count;
    const Model encoder = embedder_of(model, device);
    std::vector<double> codes;
    Warnings unheard;
    Predictor(encoder, device)
        .run(
            train.select(spread),
            [&](int64_t, const RowOutputs& row) {
              codes.insert(codes.end(), row.answer.begin(), row.answer.end());
            },
            unheard);
    model.codes = CodeDistribution::of(codes, encoder.outputs());
    return true;
  }

  [[nodiscard]] Tensor baseline(const Model& model, const Tensor& inputs) const override {
    return model.output_scaling.restore(zeros(unit_floats(inputs), outputs(model)));
  }

  [[nodiscard]] Scoring scoring(const Model&) const override {
    return {.baseline_name = "the mean colour", .caption = "mean colour"};
  }
};

}  // namespace

const Task& autoencode_task() {
  static const Autoencode task;
  return task;
}

}  // namespace convoy::detail
