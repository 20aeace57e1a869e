#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/readers/source.hpp"
#include "model/classifier.hpp"

namespace convoy::detail {

struct ClassScore {
  std::string name;
  int64_t count = 0;
  /// Zero for a class that was never predicted, and for one without samples.
  double precision = 0;
  double recall = 0;
};

struct Evaluation {
  std::string split;
  int64_t samples = 0;
  /// Cross-entropy, without smoothing.
  double loss = 0;
  double accuracy = 0;
  /// The mean recall of the classes that have samples.
  double balanced_accuracy = 0;
  /// What always guessing the largest class scores.
  double baseline_accuracy = 0;
  std::vector<ClassScore> classes;
};

/// Counts a classifier's answers.
class Scoreboard {
 public:
  explicit Scoreboard(std::vector<std::string> classes);
  void add(const Scores& scores, int64_t label);
  [[nodiscard]] Evaluation result(std::string split) const;

 private:
  struct Counts {
    int64_t labelled = 0;
    int64_t predicted = 0;
    int64_t right = 0;
  };
  std::vector<std::string> classes_;
  std::vector<Counts> counts_;
  double loss_sum_ = 0;
};

/// Throws if a label lies beyond the model's classes. `origin` names the samples.
void require_known_labels(const Samples& samples, const Model& model, std::string_view origin);

/// Counts every sample once.
Evaluation evaluate(const Model& model, Device device, const std::vector<Samples>& sets,
                    std::string split);

/// `split` is a part's name or "all". By default it is what the model did not train on.
Evaluation evaluate(const Model& model, Device device, const DataSource& data,
                    const std::optional<std::string>& split);

}  // namespace convoy::detail
