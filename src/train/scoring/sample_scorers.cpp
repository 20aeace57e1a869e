// Scorers for the tasks that have one answer for each sample.
#include <cmath>

#include "base/errors.hpp"
#include "model/predictor.hpp"
#include "train/class_matching.hpp"
#include "train/scoring/gallery.hpp"
#include "train/scoring/scorer.hpp"
#include "train/task_data.hpp"

namespace convoy::detail {
namespace {

class ClassScorer final : public Scorer {
 public:
  ClassScorer(const Model& model, Device device, Examples* examples)
      : model_(&model), examples_(examples), predictor_(model, device), confusion_(model.names) {}

  void add(const Samples& all, const Communicator& ranks) override {
    const KnownSamples known = keep_known_classes(all, model_->names, result_.warnings);
    result_.unknown += all.count() - known.samples.count();
    const Share share = Share::of(known.samples.count(), ranks);
    const Samples own = known.samples.select(share.indices());
    const auto count = [&](int64_t i, const Scores& scores) {
      const int64_t truth = known.places[share.first + i];
      const int64_t guess = scores.best();
      const double loss = scores.log_sum_exp() - scores.logits[truth];
      confusion_.add(truth, guess);
      result_.loss += loss;
      ++result_.samples;
      if (!examples_ || guess == truth) return;
      mistakes_.offer(loss, [&] {
        return mistake_of(
            *model_, own, i, model_->names[truth],
            fmt::format("{} ({:.0f}%)", model_->names[guess], 100 * scores.probabilities()[guess]));
      });
    };
    predictor_.run(own, count, result_.warnings);
  }

  void pool(const Communicator& ranks) override {
    confusion_.pool(ranks);
    pool_numbers(ranks, result_.loss, result_.samples);
  }

  Evaluation finish() override {
    if (examples_) examples_->mistakes = mistakes_.list();
    result_.loss /= static_cast<double>(result_.samples);
    result_.scores = ClassScores{confusion_};
    return result_;
  }

 private:
  const Model* model_;
  Examples* examples_;
  Predictor predictor_;
  Confusion confusion_;
  WorstMistakes mistakes_;
  Evaluation result_;
};

class NumberScorer final : public Scorer {
 public:
  NumberScorer(const Model& model, Device device, Examples* examples)
      : model_(&model), examples_(examples), predictor_(model, device) {}

  void add(const Samples& all, const Communicator& ranks) override {
    const size_t width = model_->names.size();
    require_numbers(all, model_->outputs(), "the data");
    const Samples samples = all.select(Share::of(all.count(), ranks).indices());
    const auto count = [&](int64_t i, const Scores& scores) {
      const std::span<const double> truth =
          std::span(samples.numbers.values).subspan(i * width, width);
      const std::vector<double> guess = scores.numbers(model_->output_scaling);
      const double loss = add_errors(truth, guess);
      if (!examples_) return;
      constexpr int64_t most_points = 2000;
      if (i % ceil_div(samples.count(), most_points) == 0)
        examples_->points.emplace_back(truth[0], guess[0]);
      mistakes_.offer(loss, [&] {
        return mistake_of(*model_, samples, i, fmt::format("{:.6g}", fmt::join(truth, ", ")),
                          fmt::format("{:.6g}", fmt::join(guess, ", ")));
      });
    };
    predictor_.run(samples, count, result_.warnings);
  }

  void pool(const Communicator& ranks) override {
    pool_numbers(ranks, squares_, distances_, baseline_squares_, result_.loss, result_.samples);
  }

  Evaluation finish() override {
    if (examples_) examples_->mistakes = mistakes_.list();
    const auto values = static_cast<double>(result_.samples * model_->outputs());
    result_.loss /= values;
    result_.scores = NumberScores{std::sqrt(squares_ / values), distances_ / values,
                                  std::sqrt(baseline_squares_ / values)};
    return result_;
  }

 private:
  /// Returns the sample's squared error in the network's units, which is what training lowers.
  double add_errors(std::span<const double> truth, const std::vector<double>& guess) {
    const Scaling& scaling = model_->output_scaling;
    double loss = 0;
    for (size_t k = 0; k < truth.size(); ++k) {
      const double error = guess[k] - truth[k];
      squares_ += error * error;
      distances_ += std::abs(error);
      baseline_squares_ += std::pow(scaling.mean[k] - truth[k], 2);
      loss += std::pow(error / scaling.deviation[k], 2);
    }
    result_.loss += loss;
    ++result_.samples;
    return loss;
  }

  const Model* model_;
  Examples* examples_;
  Predictor predictor_;
  double squares_ = 0, distances_ = 0, baseline_squares_ = 0;
  WorstMistakes mistakes_;
  Evaluation result_;
};

}  // namespace

std::unique_ptr<Scorer> make_class_scorer(const Model& model, Device device, Examples* examples) {
  return std::make_unique<ClassScorer>(model, device, examples);
}

std::unique_ptr<Scorer> make_number_scorer(const Model& model, Device device, Examples* examples) {
  return std::make_unique<NumberScorer>(model, device, examples);
}

}  // namespace convoy::detail
