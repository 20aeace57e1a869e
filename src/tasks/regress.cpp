// One or more numbers for each picture or row. A number may be any size or place, so no
// augmentation is on by default.
#include <cmath>
#include <nlohmann/json.hpp>

#include "convoy/ops.hpp"
#include "model/foreign_onnx.hpp"
#include "model/predictor.hpp"
#include "tasks/task.hpp"

namespace convoy::detail {
namespace {

void require_numbers(const Samples& samples, const Model& model, std::string_view origin) {
  if (std::ssize(samples.numbers.names) == model.outputs()) return;
  fail("the model gives {}, and {} has {}", counted(model.outputs(), "number"), origin,
       samples.numbers.names.size());
}

class NumberScorer final : public Scorer {
 public:
  NumberScorer(const Model& model, Device device, Examples* examples)
      : model_(&model), examples_(examples), predictor_(model, device) {}

  void add(const Samples& all, const Communicator& ranks) override {
    const size_t width = model_->names.size();
    require_numbers(all, *model_, "the data");
    const Samples samples = all.select(Share::of(all.count(), ranks).indices());
    const auto count = [&](int64_t i, const RowOutputs& row) {
      const std::span<const double> truth =
          std::span(samples.numbers.values).subspan(i * width, width);
      const double loss = add_errors(truth, row.answer);
      if (!examples_) return;
      constexpr int64_t most_points = 2000;
      if (i % ceil_div(samples.count(), most_points) == 0)
        examples_->points.emplace_back(truth[0], row.answer[0]);
      mistakes_.offer(loss, [&] {
        return mistake_of(*model_, samples, i, fmt::format("{:.6g}", fmt::join(truth, ", ")),
                          fmt::format("{:.6g}", fmt::join(row.answer, ", ")));
      });
    };
    predictor_.run(samples, count, warnings_);
  }

  void pool(const Communicator& ranks) override {
    pool_numbers(ranks, squares_, distances_, baseline_squares_, loss_, samples_);
  }

  Evaluation finish() override {
    if (examples_) examples_->mistakes = mistakes_.list();
    const auto values = static_cast<double>(samples_ * model_->outputs());
    Evaluation result = error_metrics(std::sqrt(squares_ / values), distances_ / values,
                                      std::sqrt(baseline_squares_ / values));
    result.samples = samples_;
    result.loss = loss_ / values;
    result.warnings = warnings_;
    return result;
  }

 private:
  /// Returns the sample's squared error in the network's units, which is what training lowers.
  double add_errors(std::span<const double> truth, std::span<const double> guess) {
    const Scaling& scaling = model_->output_scaling;
    double loss = 0;
    for (size_t k = 0; k < truth.size(); ++k) {
      const double error = guess[k] - truth[k];
      squares_ += error * error;
      distances_ += std::abs(error);
      baseline_squares_ += std::pow(scaling.mean[k] - truth[k], 2);
      loss += std::pow(error / scaling.deviation[k], 2);
    }
    loss_ += loss;
    ++samples_;
    return loss;
  }

  const Model* model_;
  Examples* examples_;
  Predictor predictor_;
  double squares_ = 0, distances_ = 0, baseline_squares_ = 0, loss_ = 0;
  int64_t samples_ = 0;
  WorstMistakes mistakes_;
  Warnings warnings_;
};

class Regress final : public Task {
 public:
  Regress() : Task({.name = "regress", .settings = {"embed"}, .head = HeadName::coord}) {}

  [[nodiscard]] Tensor answer(const Model& model, const Tensor&,
                              const Tensor& output) const override {
    return model.output_scaling.restore(output);
  }

  void add_fields(nlohmann::ordered_json& fields, const Model&, Row row, int64_t) const override {
    fields["value"] = std::vector(row.begin(), row.end());
    if (row.size() == 1) fields["value"] = row.front();
  }

  [[nodiscard]] std::vector<AnswerCell> cells(const Model&, Row row, int64_t) const override {
    std::vector<AnswerCell> all;
    for (const double value : row)
      all.push_back({all.empty() ? "value" : fmt::format("value{}", all.size() + 1), value});
    return all;
  }

  /// What is not plainly the scores of classes is given as it is.
  [[nodiscard]] Match match(const GraphResult& result) const override {
    return result.is_row() ? Match::plain : Match::none;
  }

  void adopt(Model& model, const GraphResult& result, Device device) const override {
    Task::adopt(model, result, device);
    model.names = numbered_classes(result.channels());
  }

  [[nodiscard]] bool suits(const SurveyedSamples& samples) const override {
    return !samples.numbers.empty();
  }

  [[nodiscard]] Demand demand(const Choices&, const Model*) const override {
    return {TargetKind::numbers, "numbers to predict: a table, or a table that lists pictures"};
  }

  /// A head that is kept keeps its units.
  [[nodiscard]] bool keeps_head(const Draft& draft) const override {
    return !draft.earlier->recipe.empty() && draft.data.train.numbers.names == draft.earlier->names;
  }

  void describe_output(Draft& draft) const override {
    const Numbers& numbers = draft.data.train.numbers;
    draft.model.names = numbers.names;
    draft.model.output_scaling = Scaling::of(numbers.values, std::ssize(numbers.names));
  }

  void check(const RunPlan& plan, const TrainingData& data, Warnings&) const override {
    require_numbers(data.validation, plan.model, "the validation data");
  }

  [[nodiscard]] Tensor encode_targets(const Model& model, const Samples& samples,
                                      std::string_view origin) const override {
    require_numbers(samples, model, origin);
    const Scaling& scaling = model.output_scaling;
    std::vector<float> scaled;
    scaled.reserve(samples.numbers.values.size());
    for (const double value : samples.numbers.values) {
      const size_t k = scaled.size() % model.names.size();
      scaled.push_back(static_cast<float>((value - scaling.mean[k]) / scaling.deviation[k]));
    }
    return Tensor::from_values({samples.count(), model.outputs()}, scaled);
  }

  [[nodiscard]] Objective objective(const Model& model, const RunPlan& plan,
                                    const TrainingData& data, Device device) const override {
    const Settings& settings = plan.settings;
    return TrainingPass(model, settings, data.train, device).minimizing(mean_squared_error);
  }

  [[nodiscard]] std::unique_ptr<Scorer> scorer(const Model& model, Device device,
                                               Examples* examples) const override {
    return std::make_unique<NumberScorer>(model, device, examples);
  }
};

}  // namespace

const Task& regress_task() {
  static const Regress task;
  return task;
}

}  // namespace convoy::detail
