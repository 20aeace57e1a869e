// A run as one HTML page, which loads nothing else and runs no script.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "data/pictures/picture.hpp"
#include "train/evaluation.hpp"

namespace convoy::detail {

struct EpochRecord {
  int64_t epoch = 0;
  int64_t step = 0;
  double seconds = 0;
  /// NaN if no step of the epoch was finite.
  double loss = 0;
  /// On the validation samples, after some of the epochs.
  std::optional<double> validation_loss = {};
  std::optional<double> metric = {};
};

/// A sample that a classifier or a regression got badly wrong.
struct Mistake {
  std::string input;
  /// u8 or u16 [1, 1 or 3, H, W]; undefined for a table's row.
  Tensor picture;
  std::string truth;
  /// With its probability, for a class.
  std::string guess;
};

/// Views of one sample side by side, such as its input, the model's result and the truth.
struct Comparison {
  struct View {
    std::string caption;
    /// u8 or u16 [1, 1 or 3, H, W].
    Tensor picture;
  };
  std::string input;
  std::vector<View> views;
};

/// What an evaluation keeps for the page to show.
struct Examples {
  /// The worst first.
  std::vector<Mistake> mistakes;
  std::vector<Comparison> comparisons;
  /// For a regression: some samples' true and predicted values.
  std::vector<std::pair<double, double>> points;
};

struct Report {
  std::string title;
  /// What the run said of itself: topics such as "data", and their lines.
  std::vector<std::pair<std::string, std::string>> facts;
  std::vector<EpochRecord> epochs;
  Evaluation evaluation;
  Examples examples;
  /// TOML.
  std::string recipe;
};

std::string render_report(const Report& report);

}  // namespace convoy::detail
