// The figures at the top of the page: the task's metric, beside what it takes no model to score.
#pragma once

#include <string>
#include <vector>

#include "report/html.hpp"
#include "train/evaluation.hpp"

namespace convoy::detail {

struct Headline {
  struct Unit {
    /// From the metric's value to the number that is shown.
    double scale = 1;
    std::string suffix = {};
    /// If negative, as many as the size of the value calls for.
    int decimals = -1;

    [[nodiscard]] std::string show(double value) const;
  };
  struct Figure {
    std::string name;
    std::string text;
  };

  Unit unit;
  std::string metric_name;
  double metric;
  std::string baseline_name;
  double baseline;
  std::vector<Figure> others;
};

Headline headline_of(const Evaluation& evaluation);

Html headline_tiles(const Headline& headline);

}  // namespace convoy::detail
