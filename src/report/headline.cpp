#include "report/headline.hpp"

#include <fmt/format.h>

#include <cmath>

#include "report/numbers.hpp"

namespace convoy::detail {
namespace {

Headline::Unit percent_unit() { return {100, "%", 2}; }

/// Guessing one class everywhere scores its share of the pixels, and zero for each other class.
double baseline_mean_iou(const Confusion& confusion) {
  int64_t present = 0;
  for (int64_t label = 0; label < confusion.size(); ++label) {
    if (confusion.labelled(label) > 0) ++present;
  }
  return present == 0 ? 0 : confusion.baseline_accuracy() / present;
}

Headline headline_for(const ClassScores& scores) {
  const Confusion& confusion = scores.confusion;
  return {.unit = percent_unit(),
          .metric_name = "Accuracy",
          .metric = confusion.accuracy(),
          .baseline_name = "always the largest class",
          .baseline = confusion.baseline_accuracy(),
          .others = {{"Balanced accuracy", percent_unit().show(confusion.balanced_accuracy())}}};
}

Headline headline_for(const MaskScores& scores) {
  const Confusion& confusion = scores.confusion;
  return {.unit = {.decimals = 4},
          .metric_name = "Mean IoU",
          .metric = confusion.mean_iou(),
          .baseline_name = "always the largest class",
          .baseline = baseline_mean_iou(confusion),
          .others = {{"Pixel accuracy", percent_unit().show(confusion.accuracy())}}};
}

Headline headline_for(const NumberScores& scores) {
  return {.unit = {},
          .metric_name = "RMSE",
          .metric = scores.rmse,
          .baseline_name = "always the mean",
          .baseline = scores.baseline_rmse,
          .others = {{"Mean absolute error", Headline::Unit().show(scores.mae)}}};
}

Headline headline_for(const PictureScores& scores) {
  const Headline::Unit decibels = {.suffix = " dB", .decimals = 2};
  const double gain = scores.psnr - scores.baseline_psnr;
  return {.unit = decibels,
          .metric_name = "PSNR",
          .metric = scores.psnr,
          .baseline_name = scores.baseline,
          .baseline = scores.baseline_psnr,
          .others = {{"Gain", fmt::format("{:+.2f} dB", gain)}}};
}

}  // namespace

std::string Headline::Unit::show(double value) const {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return (value < 0 ? "-∞" : "∞") + suffix;
  return decimals < 0 ? rounded_figure(scale * value) + suffix
                      : fmt::format("{:.{}f}{}", scale * value, decimals, suffix);
}

Headline headline_of(const Evaluation& evaluation) {
  Headline headline =
      std::visit([](const auto& scores) { return headline_for(scores); }, evaluation.scores);
  headline.others.push_back({"Loss", Headline::Unit().show(evaluation.loss)});
  return headline;
}

Html headline_tiles(const Headline& headline) {
  Html tiles(
      "<div class='lead'><dt>{}</dt><dd>{}</dd></div>\n"
      "<div><dt>Baseline: {}</dt><dd>{}</dd></div>\n",
      headline.metric_name, headline.unit.show(headline.metric), headline.baseline_name,
      headline.unit.show(headline.baseline));
  for (const auto& [name, text] : headline.others) {
    tiles.add("<div><dt>{}</dt><dd>{}</dd></div>\n", name, text);
  }
  return Html("<dl class='headline'>{}</dl>\n", tiles);
}

}  // namespace convoy::detail
