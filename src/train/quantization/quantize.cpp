#include "train/quantization/quantize.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"
#include "train/quantization/calibration.hpp"

namespace convoy::detail {
namespace {

/// A point is a hundredth of a share, a hundredth of an error, or a tenth of a decibel.
bool is_within_a_point(const Evaluation& scores, const Evaluation& exact) {
  constexpr double rounding = 1e-9;
  const double gain = scores.metric.value - exact.metric.value;
  if (exact.is_lower_better) return !(gain > 0.01 * exact.metric.value);
  return !(-gain > (exact.metric.unit.suffix.ends_with("dB") ? 0.1 : 0.01) + rounding);
}

/// What the model has trained on, if the data has that, so that the scores are of other samples.
Samples samples_to_calibrate_on(const Model& model, const DataSource& data, bool skip_bad) {
  const char* split = data.has(Part::train) ? "train" : "all";
  return select_samples(model, data, {split, skip_bad}).sets.front();
}

}  // namespace

Quantized quantize(const Model& model, const DataSource& data, bool skip_bad,
                   const std::function<void(std::string_view, std::string_view)>& say) {
  if (model.network->is_quantized()) fail<UsageError>("the model is quantized already");
  const Device cpu = Device::cpu();
  const Selection held_out = select_samples(model, data, {.skip_bad = skip_bad});
  Quantized result{model, {}, evaluate(model, cpu, held_out)};
  say("float32", result.float_scores.headline);

  Network network = with_norms_folded(*model.network);
  network.pack_weights();
  std::vector<QuantizedLayer> layers = quantizable_layers(network);
  const Tensors batches =
      calibration_batches(model, samples_to_calibrate_on(model, data, skip_bad));
  if (!layers.empty()) calibrate(network, batches, layers);

  // Half as many more are left each time, since each try scores all the held-out samples.
  for (size_t left = 0; left < layers.size(); left += 1 + left / 2) {
    if (left == 1) sort_by_harm(network, batches, layers);
    const std::span kept = std::span(layers).first(layers.size() - left);
    result.model.network = std::make_shared<Network>(with_layers_quantized(network, kept));
    result.scores = evaluate(result.model, cpu, held_out);
    say("int8", fmt::format("{}, with {} of {}", result.scores.headline, kept.size(),
                            counted(std::ssize(layers), "layer")));
    if (!is_within_a_point(result.scores, result.float_scores)) continue;
    result.layers = std::ssize(kept);
    for (const QuantizedLayer& layer : std::span(layers).subspan(kept.size()))
      result.float_layers.push_back(network.nodes()[layer.node].layer);
    return result;
  }
  for (const QuantizedLayer& layer : layers)
    result.float_layers.push_back(network.nodes()[layer.node].layer);
  result.model = model;
  result.scores = result.float_scores;
  result.scores.warnings.emplace_back(
      layers.empty() ? "no layer is large enough to gain from int8, so the model stays in float32"
                     : "int8 costs more than a point, so the model stays in float32");
  return result;
}

}  // namespace convoy::detail
