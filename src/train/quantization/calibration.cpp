#include "train/quantization/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "convoy/ops.hpp"
#include "graph/host_threads.hpp"
#include "graph/trace.hpp"
#include "nn/analysis/features.hpp"
#include "nn/analysis/footprint.hpp"
#include "ops/reduce.hpp"
#include "ops/unary.hpp"
#include "plan/program.hpp"
#include "tasks/task.hpp"

namespace convoy::detail {
namespace {

std::span<const float> elements_of(const Tensor& tensor) {
  return {static_cast<const float*>(address_of(tensor)), static_cast<size_t>(tensor.size())};
}

/// A piece that the network takes, from a place that `number` chooses.
Tensor piece_of(const Tensor& pictures, Network& network, int64_t number) {
  constexpr int64_t usual_side = 192;
  const int64_t side = round_up(usual_side, footprint_of(network).period);
  const Size2 size{std::min(side, pictures.dim(2)), std::min(side, pictures.dim(3))};
  if (!result_size_for(network, pictures.dim(1), size, Device::cpu())) return pictures;
  Tensor piece = pictures;
  for (const int axis : {0, 1}) {
    const int64_t first =
        (pictures.dim(2 + axis) - size[axis]) * (axis == 0 ? number % 3 : number / 3 % 3) / 2;
    piece = slice(piece, 2 + axis, first, first + size[axis]);
  }
  return piece;
}

/// The values of one tensor. They are seen twice: for their range, and then to be counted.
class Histogram {
 public:
  void widen(std::span<const float> values) {
    for (const float value : values) {
      if (!std::isfinite(value)) continue;
      least_ = std::min(least_, value);
      most_ = std::max(most_, value);
    }
  }

  void count(std::span<const float> values) {
    const float bins_in_one = bins / (most_ - least_);
    for (const float value : values) {
      const float place = (value - least_) * bins_in_one;
      // Zero is always a level.
      if (value != 0 && place >= 0 && place <= bins) ++counts_[static_cast<size_t>(place)];
    }
  }

  /// Those with the least squared error, of which clipping has one part and rounding the other.
  [[nodiscard]] FakeQuantize best_levels() const {
    constexpr double narrowing = 0.95;
    constexpr int tries = 40;
    const auto levels_of = [&](int low, int high) {
      return spanning(least_ * std::pow(narrowing, low), most_ * std::pow(narrowing, high));
    };
    FakeQuantize best = levels_of(0, 0);
    double least_error = error_of(best);
    for (int low = 0; low < (least_ < 0 ? tries : 1); low += 2) {
      for (int high = 0; high < tries; ++high) {
        const double error = error_of(levels_of(low, high));
        if (error >= least_error) continue;
        least_error = error;
        best = levels_of(low, high);
      }
    }
    return best;
  }

 private:
  static constexpr int bins = 2048;

  static FakeQuantize spanning(double low, double high) {
    const double scale = static_cast<float>(std::max((high - low) / 255, 1e-12));
    // Not the nearest, which could cut off the many values at an activation's minimum.
    return {scale, std::clamp(std::ceil(-low / scale), 0.0, 255.0) + 0.0};
  }

  [[nodiscard]] double error_of(const FakeQuantize& levels) const {
    const double low = -levels.zero_point * levels.scale, high = low + 255 * levels.scale;
    double error = 0;
    for (int bin = 0; bin <= bins; ++bin) {
      const double value = least_ + (most_ - least_) * std::min(bin + 0.5, double{bins}) / bins;
      const double clipped = value - std::clamp(value, low, high);
      error += counts_[bin] * (clipped * clipped + levels.scale * levels.scale / 12);
    }
    return error;
  }

  float least_ = 0, most_ = 0;
  std::vector<int64_t> counts_ = std::vector<int64_t>(bins + 1);
};

void choose_levels(const Body& inputs_of, const Tensors& batches,
                   std::span<QuantizedLayer> layers) {
  std::vector<Histogram> histograms(layers.size());
  const Body compiled = compile_inference(inputs_of, false);
  for (const auto see : {&Histogram::widen, &Histogram::count}) {
    for (const Tensor& batch : batches) {
      const Tensors inputs = compiled({batch});
      for_each_on_host(std::ssize(layers), batch.size(),
                       [&](int64_t i) { (histograms[i].*see)(elements_of(inputs[i])); });
    }
  }
  for_each_on_host(std::ssize(layers), 1 << 20,
                   [&](int64_t i) { layers[i].input = histograms[i].best_levels(); });
}

/// The first batches, up to about so many values.
std::span<const Tensor> first_values(const Tensors& batches, int64_t values) {
  size_t count = 0;
  for (; count < batches.size() && values > 0; ++count) values -= batches[count].size();
  return std::span(batches).first(count);
}

}  // namespace

Tensors calibration_batches(const Model& model, const Samples& samples) {
  constexpr int64_t most_pictures = 256, most_rows = 4096, most_values = 1 << 25;
  Tensors batches;
  int64_t values = 0;
  Model watched = model;
  watched.network =
      std::make_shared<Network>(network_up_to(*model.network, model.network->output()));
  watched.network->observe_inputs([&](const Tensor& batch) {
    values += batch.size();
    batches.push_back(batch);
  });
  const std::unique_ptr<Scorer> scorer = whole(*model.task).scorer(watched, Device::cpu(), nullptr);
  // Each round spans the data, which may be sorted by class, and the last may come early.
  const int64_t count = std::min(samples.count(), model.table ? most_rows : most_pictures);
  const int64_t rounds = model.table ? 1 : ceil_div(count, 16);
  for (int64_t round = 0; round < rounds && values < most_values; ++round) {
    std::vector<int64_t> chosen;
    for (int64_t i = round; i < count; i += rounds) chosen.push_back(i * samples.count() / count);
    const size_t earlier = batches.size();
    scorer->add(samples.select(chosen), {});
    for (size_t i = earlier; i < batches.size() && model.task->is_dense(); ++i)
      batches[i] = piece_of(batches[i], *model.network, static_cast<int64_t>(i));
  }
  return batches;
}

void calibrate(Network& network, const Tensors& batches, int64_t samples,
               std::span<QuantizedLayer> layers) {
  std::vector<std::string> names;
  for (const size_t end : {0, 1}) {
    for (const QuantizedLayer& layer : layers) {
      const Network::Node& node = network.nodes()[layer.node];
      names.push_back(end == 0 ? node.inputs[0] : node.outputs[0]);
    }
  }
  // Each layer's input, and then each one's result.
  const auto values_for = [&](const Tensors& x, size_t count) {
    const Tensors all = network.forward_with(x[0], names);
    return Tensors(all.begin() + 1, all.begin() + 1 + count);
  };
  // A few samples may all lie on one side of the mean, so their opposites count too.
  Tensors spread = batches;
  if (samples < enough_to_calibrate)
    for (const Tensor& batch : batches) spread.push_back(batch * -1.0);
  choose_levels([&](const Tensors& x) { return values_for(x, layers.size()); }, spread, layers);
  const double margin =
      std::sqrt(std::max(static_cast<double>(enough_to_calibrate) / samples, 1.0));
  for (QuantizedLayer& layer : layers)
    layer.input.scale = static_cast<float>(margin * layer.input.scale);

  const Body losses_of = compile_inference(
      [&](const Tensors& batch) {
        const Tensors values = values_for(batch, names.size());
        Tensors losses;
        for (size_t i = 0; const QuantizedLayer& layer : layers) {
          const Tensor x = layer.rounds_input
                               ? apply_op(Unary<FakeQuantize>{layer.input}, values[i])
                               : values[i];
          const Tensor y = apply_op(network.nodes()[layer.node].op, x,
                                    apply_op(Dequantize{}, layer.levels, layer.scales));
          losses.push_back(mean(values[layers.size() + i++] - y, channel_sum_of(y.rank()).axes));
        }
        return losses;
      },
      false);
  int64_t all_values = 0;
  for (const Tensor& batch : batches) all_values += batch.size();
  for (QuantizedLayer& layer : layers) layer.lost_means.assign(layer.scales.size(), 0);
  for (const Tensor& batch : batches) {
    const float share = static_cast<float>(batch.size()) / static_cast<float>(all_values);
    for (size_t i = 0; const Tensor& lost : losses_of({batch})) {
      std::vector<float>& means = layers[i++].lost_means;
      std::ranges::transform(means, elements_of(lost), means.begin(), [&](float sum, float term) {
        return std::isfinite(term) ? sum + share * term : sum;
      });
    }
  }
}

void sort_by_harm(Network& network, const Tensors& batches, std::vector<QuantizedLayer>& layers) {
  const std::span<const Tensor> some = first_values(batches, 1 << 22);
  const auto outputs_of = [&](Network& tried) {
    const auto forward = compile_inference(std::ref(tried));
    std::vector<float> all;
    for (const Tensor& batch : some)
      std::ranges::copy(forward(batch).to_values(), std::back_inserter(all));
    return all;
  };
  const std::vector<float> exact = outputs_of(network);
  std::map<size_t, double> harm;
  for (const QuantizedLayer& layer : layers) {
    Network tried = with_layers_quantized(network, {&layer, 1});
    harm[layer.node] = std::transform_reduce(
        exact.begin(), exact.end(), outputs_of(tried).begin(), 0.0, std::plus{},
        [](double a, double b) { return std::isfinite(a - b) ? (a - b) * (a - b) : 0; });
  }
  std::ranges::stable_sort(layers, {},
                           [&](const QuantizedLayer& layer) { return harm[layer.node]; });
}

}  // namespace convoy::detail
