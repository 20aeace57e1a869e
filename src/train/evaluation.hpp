// How a model did on some samples.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "convoy/communicator.hpp"

namespace convoy::detail {

/// How often each class was taken for each other. Its memory grows with the pairs that occur.
class CONVOY_EXPORT Confusion {
 public:
  struct Entry {
    int64_t count;
    int64_t truth;
    int64_t guess;
  };

  explicit Confusion(std::vector<std::string> classes = {});

  void add(int64_t truth, int64_t guess, int64_t count = 1);
  /// Adds the counts of the other ranks.
  void pool(const Communicator& ranks);

  [[nodiscard]] const std::vector<std::string>& classes() const { return classes_; }
  [[nodiscard]] int64_t size() const { return std::ssize(classes_); }
  [[nodiscard]] int64_t count(int64_t truth, int64_t guess) const;
  [[nodiscard]] int64_t labelled(int64_t truth) const { return labelled_[truth]; }
  [[nodiscard]] int64_t predicted(int64_t guess) const { return predicted_[guess]; }
  /// The pairs of different classes that have a count.
  [[nodiscard]] std::vector<Entry> mixups() const;

  /// Each is zero where it would divide by zero.
  [[nodiscard]] double precision(int64_t label) const;
  [[nodiscard]] double recall(int64_t label) const;
  [[nodiscard]] double iou(int64_t label) const;

  [[nodiscard]] double accuracy() const;
  /// The mean recall of the classes that have samples.
  [[nodiscard]] double balanced_accuracy() const;
  /// What always guessing the largest class scores.
  [[nodiscard]] double baseline_accuracy() const;
  /// The mean over the classes that were labelled or predicted.
  [[nodiscard]] double mean_iou() const;

 private:
  std::vector<std::string> classes_;
  std::vector<int64_t> right_, labelled_, predicted_;
  /// For each true class, by guess.
  std::vector<std::map<int64_t, int64_t>> wrong_;
};

struct ClassScores {
  Confusion confusion;
};

/// Its confusion counts pixels.
struct MaskScores {
  Confusion confusion;
};

struct NumberScores {
  double rmse = 0;
  double mae = 0;
  /// Of always guessing the mean of the training data.
  double baseline_rmse = 0;
};

/// In decibels.
struct PictureScores {
  double psnr = 0;
  double baseline_psnr = 0;
  /// What scores the baseline: "bicubic", "the noisy pictures".
  std::string baseline;
};

struct CONVOY_EXPORT Evaluation {
  std::string split;
  int64_t samples = 0;
  double loss = 0;
  std::variant<ClassScores, MaskScores, NumberScores, PictureScores> scores;
  /// Samples that were not scored: those that could not be read, those of unknown classes, and
  /// those that the model has trained on.
  int64_t unreadable = 0;
  int64_t unknown = 0;
  int64_t copies = 0;
  std::vector<std::string> warnings = {};

  struct Metric {
    /// Its key in JSON: accuracy, miou, rmse or psnr.
    std::string name;
    double value;
  };
  [[nodiscard]] Metric metric() const;
  /// One line for people.
  [[nodiscard]] std::string summary() const;
};

}  // namespace convoy::detail
