#include "report/sections.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "report/chart.hpp"
#include "report/html.hpp"

namespace convoy::detail {
namespace {

/// Losses that span more than this factor would hide their last epochs on a linear axis.
constexpr double kWidestLinearLosses = 30;

struct Curve {
  std::vector<Chart::Point> points;
  Extent values;
};

Curve curve_of(std::span<const EpochRecord> epochs, const auto& field, double scale = 1) {
  Curve curve;
  for (const EpochRecord& record : epochs) {
    if (const std::optional<double> value = std::invoke(field, record)) {
      curve.points.push_back({static_cast<double>(record.epoch), scale * *value});
      curve.values.include(scale * *value);
    }
  }
  return curve;
}

Extent epoch_numbers(std::span<const EpochRecord> epochs) {
  Extent numbers;
  for (const EpochRecord& record : epochs) numbers.include(record.epoch);
  return numbers;
}

Html loss_chart(std::span<const EpochRecord> epochs) {
  const Curve training = curve_of(epochs, &EpochRecord::loss);
  const Curve validation = curve_of(epochs, &EpochRecord::validation_loss);
  Extent losses = training.values;
  losses.include(validation.values.low);
  losses.include(validation.values.high);
  if (losses.empty()) return {};

  const bool is_wide = losses.low > 0 && losses.high > kWidestLinearLosses * losses.low;
  Chart chart(Axis::counting(epoch_numbers(epochs)),
              is_wide ? Axis::logarithmic(losses) : Axis::linear(losses));
  chart.add_curve("training", Chart::Ink::secondary, training.points);
  chart.add_curve("validation", Chart::Ink::primary, validation.points);
  return chart.figure(is_wide ? "Loss (log scale)" : "Loss", "Epoch");
}

Html named_loss_charts(std::span<const EpochRecord> epochs) {
  Html charts;
  for (const auto& [name, last] : epochs.back().losses) {
    const Curve curve = curve_of(epochs, [&](const EpochRecord& record) {
      return record.losses.contains(name) ? std::optional(record.losses.at(name)) : std::nullopt;
    });
    if (curve.values.empty()) continue;
    Chart chart(Axis::counting(epoch_numbers(epochs)), Axis::linear(curve.values));
    chart.add_curve("training", Chart::Ink::secondary, curve.points);
    charts += chart.figure(fmt::format("Loss: {}", name), "Epoch");
  }
  return charts;
}

Html metric_chart(std::span<const EpochRecord> epochs, const Evaluation& evaluation) {
  const Curve metric = curve_of(epochs, &EpochRecord::metric, evaluation.metric.unit.scale);
  if (metric.values.empty()) return {};

  // A baseline that is far off would flatten the curve, and is left out.
  const double baseline = evaluation.metric.unit.scale * evaluation.baseline.value;
  Extent both = metric.values;
  both.include(baseline);
  const bool shows_baseline =
      is_drawable(baseline) && epochs.size() > 1 &&
      (metric.values.length() == 0 || both.length() < 3 * metric.values.length());

  const Extent numbers = epoch_numbers(epochs);
  Chart chart(Axis::counting(numbers), Axis::linear(shows_baseline ? both : metric.values,
                                                    std::string(evaluation.metric.unit.suffix)));
  chart.add_curve("validation", Chart::Ink::primary, metric.points);
  if (shows_baseline) {
    chart.add_reference("baseline", {numbers.low, baseline}, {numbers.high, baseline});
  }
  return chart.figure(evaluation.metric.label, "Epoch");
}

}  // namespace

Html curves_section(std::span<const EpochRecord> epochs, const Evaluation& evaluation) {
  if (epochs.empty()) return {};
  Html body;
  const int64_t diverged = std::ranges::count_if(
      epochs, [](const EpochRecord& record) { return !std::isfinite(record.loss); });
  if (diverged > 0) {
    body.add("<p class='warning'>The training loss was not finite in {}.</p>\n",
             count_of(diverged, "epoch"));
  }
  body.add("<div class='charts'>{}{}{}</div>", loss_chart(epochs), metric_chart(epochs, evaluation),
           named_loss_charts(epochs));
  return section("Training",
                 fmt::format("{}, {}.", count_of(epochs.back().epoch, "epoch"),
                             count_of(epochs.back().step, "step")),
                 body);
}

}  // namespace convoy::detail
