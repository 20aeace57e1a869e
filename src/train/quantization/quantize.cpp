#include "train/quantization/quantize.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "train/quantization/calibration.hpp"

namespace convoy::detail {
namespace {

bool is_within_a_point(const Model& model, const Evaluation& scores, const Evaluation& exact) {
  constexpr double rounding = 1e-9;
  if (std::isnan(scores.loss)) return false;
  // Good pictures alone have only the few false alarms to count, so their mean score stands in.
  if (model.task->traits().finds_defects && exact.is_lower_better)
    return std::abs(scores.loss - exact.loss) <= 0.02 * exact.loss;
  const double gain = scores.metric.value - exact.metric.value;
  if (exact.is_lower_better) return !(gain > 0.01 * exact.metric.value);
  return !(-gain > (exact.metric.unit.suffix.ends_with("dB") ? 0.1 : 0.01) + rounding);
}

/// Two models can still be compared on samples that both have learnt, if there are no others.
Selection samples_to_score(const Model& model, const DataSource& data, bool skip_bad) {
  try {
    return select_samples(model, data, {.skip_bad = skip_bad});
  } catch (const AllTrained&) {
    Selection all = select_samples(model, data, {"all", skip_bad});
    all.sets.front().warnings.emplace_back(
        "the model has trained on every sample, so both scores lean high, and may hide a loss");
    return all;
  }
}

/// Others than those that are scored, or else only half of them: levels that suit the calibration's
/// samples alone must show in the score.
Samples samples_to_calibrate_on(const Model& model, const DataSource& data, const Selection& scored,
                                bool skip_bad, Warnings& warnings) {
  if (scored.split != "all" && data.has(Part::train)) {
    try {
      Samples train = select_samples(model, data, {"train", skip_bad}).sets.front();
      if (train.unreadable() > 0)
        warnings.push_back(counted(train.unreadable(), "picture") + " of train cannot be read");
      return train;
    } catch (const Error& error) {
      fail("cannot calibrate on the train part: {}", error.what());
    }
  }
  const Samples& all = scored.sets.front();
  if (all.count() < 2)
    fail("{} has one sample, and quantizing needs others to score", data.path().string());
  // In pairs, since two classes may take turns.
  std::vector<int64_t> half;
  for (int64_t i = 0; i < all.count() - 1; i += i % 2 == 0 ? 1 : 3) half.push_back(i);
  return all.select(half);
}

/// Rounding adds to every distance, so an anomaly's threshold moves with the mean score.
Evaluation settle_and_score(Model& model, const Selection& scored, const Evaluation& exact) {
  Evaluation scores = evaluate(model, Device::cpu(), scored);
  if (!model.task->traits().finds_defects) return scores;
  model.thresholds[0] += scores.loss - exact.loss;
  return evaluate(model, Device::cpu(), scored);
}

}  // namespace

Quantized quantize(const Model& model, const DataSource& data, bool skip_bad,
                   const std::function<void(std::string_view, std::string_view)>& say) {
  if (model.network->is_quantized()) fail<UsageError>("the model is quantized already");
  Warnings warnings;
  const Selection scored = samples_to_score(model, data, skip_bad);
  const Samples samples = samples_to_calibrate_on(model, data, scored, skip_bad, warnings);
  if (samples.count() < enough_to_calibrate) {
    warnings.push_back(fmt::format("the levels rest on only {}; other kinds of input may lose more",
                                   counted(samples.count(), "sample")));
  }
  const Evaluation exact = evaluate(model, Device::cpu(), scored);
  if (std::isnan(exact.loss)) fail("the model gives NaN, which rounding would hide");
  say("float32", exact.headline);

  Network network = with_norms_folded(*model.network);
  network.pack_weights();
  std::vector<QuantizedLayer> layers = quantizable_layers(network);
  const Tensors batches = calibration_batches(model, samples);
  if (!layers.empty()) calibrate(network, batches, samples.count(), layers);

  Quantized result{model, exact, exact};
  // Half as many more are left each time, since each try scores all the held-out samples.
  for (size_t left = 0; left < layers.size() && result.layers == 0; left += 1 + left / 2) {
    if (left == 1) sort_by_harm(network, batches, layers);
    const std::span kept = std::span(layers).first(layers.size() - left);
    Model tried = model;
    tried.network = std::make_shared<Network>(with_layers_quantized(network, kept));
    const Evaluation scores = settle_and_score(tried, scored, exact);
    say("int8", fmt::format("{}, with {} of {}", scores.headline, kept.size(),
                            counted(std::ssize(layers), "layer")));
    if (is_within_a_point(model, scores, exact)) result = {tried, scores, exact, std::ssize(kept)};
  }
  for (const QuantizedLayer& layer : std::span(layers).subspan(result.layers))
    result.float_layers.push_back(network.nodes()[layer.node].layer);
  if (result.layers == 0) {
    warnings.push_back(fmt::format("{}, so the model stays in float32",
                                   layers.empty() ? "no layer is large enough to gain from int8"
                                                  : "int8 costs more than a point"));
  }
  std::ranges::copy(warnings, std::back_inserter(result.scores.warnings));
  return result;
}

}  // namespace convoy::detail
