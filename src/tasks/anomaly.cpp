// How strange a picture is beside good ones: PatchCore (Roth et al., 2022).
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "convoy/ops.hpp"
#include "nn/analysis/features.hpp"
#include "plan/program.hpp"
#include "tasks/anomaly_scorer.hpp"
#include "tasks/coreset.hpp"
#include "tasks/task.hpp"

namespace convoy::detail {
namespace {

constexpr int64_t patch_stride = 8;

Samples good_ones_of(const Samples& samples) {
  std::vector<int64_t> good;
  for (int64_t i = 0; i < samples.count(); ++i) {
    if (samples.labels.names[samples.labels.indices[i]] == good_label) good.push_back(i);
  }
  return samples.select(good);
}

/// The score that about 3% of new good pictures exceed, so that chance seldom makes it over 5%.
double threshold_above(std::vector<double> scores) {
  constexpr double share = 0.97;
  std::ranges::sort(scores);
  const auto count = static_cast<double>(scores.size());
  if (const double rank = std::ceil(share * (count + 1)); rank <= count)
    return scores[std::llround(rank) - 1];
  // Too few to have such a rank: the bound of a normal law, with about Student's factor.
  if (count == 1) return 1.25 * scores.front();
  const double mean = std::reduce(scores.begin(), scores.end()) / count;
  double squares = 0;
  for (const double score : scores) squares += (score - mean) * (score - mean);
  const double factor = 1.9 + 3.5 / (count - 1);
  return std::max(scores.back(),
                  mean + factor * std::sqrt(squares / (count - 1) * (1 + 1 / count)));
}

class Anomaly final : public Task {
 public:
  Anomaly()
      : Task({.name = "anomaly",
              .settings = {"threshold", "draw"},
              .calibrates = true,
              .head = HeadName::memory,
              .needs_backbone = true,
              .backbone_recipe = "backbone-anomaly",
              .frozen_weights = "resnet18.a1_in1k",
              .finds_defects = true}) {}

  [[nodiscard]] Shape output_shape(const Model& model) const override {
    const auto [height, width] = model.preprocessing.size;
    return {1, height / patch_stride, width / patch_stride};
  }

  void validate(const Model& model) const override {
    Task::validate(model);
    require_whole_strides(model.preprocessing.size, "size");
    if (model.names.size() != 1 || model.thresholds.size() != 1)
      fail("the description of the model's score is damaged");
  }

  [[nodiscard]] Tensor answer(const Model&, const Tensor&, const Tensor& distances) const override {
    return amax(distances, {2, 3});
  }

  [[nodiscard]] Verdict verdict(const Model& model, Row row) const override {
    return {{is_anomalous(model, row) ? "anomalous" : std::string(good_label)}, row[0]};
  }

  void add_fields(nlohmann::ordered_json& fields, const Model& model, Row row,
                  int64_t) const override {
    fields["score"] = row[0];
    fields["anomalous"] = is_anomalous(model, row);
  }

  [[nodiscard]] std::vector<AnswerCell> cells(const Model& model, Row row, int64_t) const override {
    return {{"label", verdict(model, row).labels.front()}, {"score", row[0]}};
  }

  /// Usual patches stay cold, and a patch at the threshold is half hot.
  [[nodiscard]] Tensor heat(const Model& model, Row, std::span<const float> raw,
                            const Evidence&) const override {
    const Tensor map = distance_map(model, raw);
    const double threshold = std::max(model.thresholds[0], 1e-9);
    const double top = std::max<double>(1.3 * threshold, std::ranges::max(raw));
    for (float& level : levels_of<float>(map)) {
      level =
          static_cast<float>(level > threshold ? 0.5 + (level - threshold) / (top - threshold) / 2
                                               : std::max(level / threshold - 0.7, 0.0) / 0.6);
    }
    return map;
  }

  [[nodiscard]] bool suits(const SurveyedSamples& samples) const override {
    return samples.marks_defects;
  }

  [[nodiscard]] Demand demand(const Choices&, const Model*) const override {
    return {TargetKind::labels, "pictures of good things", [](Samples& samples) {
              // Any that a layout has not sorted are good, such as those of an array.
              if (!samples.marks_defects && samples.labels.empty())
                samples.labels = {{std::string(good_label)}, std::vector<int64_t>(samples.count())};
              return !samples.pictures.empty() &&
                     (samples.marks_defects ||
                      samples.labels.names == std::vector{std::string(good_label)});
            }};
  }

  void check_request(const Request& request) const override {
    const Choices& asked = request.chosen;
    if (asked.size) require_whole_strides(*asked.size, "size");
  }

  [[nodiscard]] Training training(const SurveyedSamples& train) const override {
    const Size2 usual = PictureSummary(train.facts).median;
    const Size2 size = backbone_frame(
        usual, std::min<int64_t>(std::llround(2 * std::sqrt(usual[0] * usual[1])), 256));
    return {{{size, size}}};
  }

  void describe_output(Draft& draft) const override {
    draft.model.names = {"score"};
    draft.model.output_scaling = Scaling::identity(1);
  }

  void decide(Draft& draft) const override {
    draft.model.thresholds = {0};
    draft.chosen.keep_best = false;
  }

  /// Without the backbone's last stage.
  [[nodiscard]] Network build(const RunPlan& plan, Device device) const override {
    const Network whole = record(plan, device);
    return network_up_to(whole, whole.output());
  }

  void check(const RunPlan& plan, const TrainingData& data, Warnings& warnings) const override {
    if (!data.choosing() || good_ones_of(*data.choosing()).count() == 0)
      fail("no good picture can be held out to set the threshold; give more of them, or --val");
    constexpr int64_t few = 10;
    if (const int64_t count = good_ones_of(*data.choosing()).count(); count < few)
      warnings.push_back(
          fmt::format("the threshold rests on only {}", counted(count, "good picture")));
    if (!plan.backbone && !plan.model.network && !plan.loads_weights)
      warnings.emplace_back("the backbone's weights are random, so it will miss most defects");
  }

  void fit(Model& model, const Samples& train, Device device,
           const OnPictures& on_pictures) const override {
    const Samples good = good_ones_of(train);
    Model of_patches = model;
    of_patches.network = std::make_shared<Network>(
        network_up_to(*model.network, model.network->result_of(memory_features)));
    const TensorFunction patches_of = compile_inference(
        [features = inference_of(of_patches, device)](const Tensor& frames) {
          const Tensor maps = features(frames);
          return reshape(permute(maps, {0, 2, 3, 1}), {-1, maps.dim(1)});
        },
        false);
    const nn::NamedTensors state = model.network->state();
    const auto memory = std::ranges::find(state, memory_patches, &nn::NamedTensor::name);
    if (memory == state.end()) fail("the model has no memory of patches");
    const Shape grid = output_shape(model);
    const int64_t in_a_picture = grid[1] * grid[2], count = good.count();
    Coreset coreset(memory->tensor.dim(0), memory->tensor.dim(1), count * in_a_picture, device);
    const int64_t batch = std::min(
        ceil_div(pixels_in_a_batch(device), in_a_picture * patch_stride * patch_stride), count);
    const int64_t at_once = round_up(4L * host_threads(), batch);
    const auto frame = [&](int64_t i) { return model.preprocessing.frame(good.pictures, i); };
    for (int64_t first = 0; first < count; first += at_once) {
      const auto framed = read_range(first, std::min(at_once, count - first), frame, {});
      for (int64_t k = 0; k < std::ssize(framed); k += batch) {
        const int64_t own = std::min(batch, std::ssize(framed) - k);
        Tensors frames;
        for (int64_t i = 0; i < batch; ++i)
          frames.push_back(framed[k + std::min(i, own - 1)].value);
        coreset.add(patches_of(stack_pictures(frames).to(device)), own * in_a_picture);
      }
      if (first + at_once < count && !on_pictures(first + at_once, coreset.radius())) return;
    }
    memory->tensor.assign(reshape(coreset.finish(), memory->tensor.shape()));
    on_pictures(train.count(), coreset.radius());
  }

  void calibrate(Model& model, const Samples& samples, Device device) const override {
    std::vector<double> scores;
    Warnings unheard;
    Predictor(model, device)
        .run(
            good_ones_of(samples),
            [&](int64_t, const RowOutputs& row) { scores.push_back(row.answer[0]); }, unheard);
    model.thresholds = {threshold_above(scores)};
  }

  [[nodiscard]] std::unique_ptr<Scorer> scorer(const Model& model, Device device,
                                               Examples* examples) const override {
    return std::make_unique<AnomalyScorer>(model, device, examples);
  }

 private:
  static bool is_anomalous(const Model& model, Row row) { return !(row[0] <= model.thresholds[0]); }
};

}  // namespace

const Task& anomaly_task() {
  static const Anomaly task;
  return task;
}

}  // namespace convoy::detail
