#include "train/quantization/editing.hpp"

#include <algorithm>
#include <cmath>
#include <list>

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "nn/analysis/features.hpp"
#include "ops/batch_norm.hpp"
#include "ops/binary.hpp"
#include "ops/conv.hpp"
#include "ops/linear.hpp"
#include "ops/packing.hpp"
#include "ops/unary.hpp"

namespace convoy::detail {
namespace {

/// A network while it is changed. What no longer serves its output is dropped at the end.
class NetworkEditor {
 public:
  using Nodes = std::list<Network::Node>;

  explicit NetworkEditor(const Network& network)
      : nodes(network.nodes().begin(), network.nodes().end()),
        output_(network.output()),
        state_(network.state()),
        trainable_(network.trainable()) {}

  Nodes nodes;

  /// Undefined for a value that is computed.
  [[nodiscard]] Tensor tensor(const std::string& name) const {
    const auto found = std::ranges::find(state_, name, &nn::NamedTensor::name);
    return found == state_.end() ? Tensor() : found->tensor;
  }

  /// Null stands for the output.
  [[nodiscard]] std::vector<Network::Node*> readers(const std::string& name) {
    std::vector<Network::Node*> found(name == output_ ? 1 : 0);
    for (Network::Node& node : nodes)
      found.insert(found.end(), std::ranges::count(node.inputs, name), &node);
    return found;
  }

  /// The value's only reader, if that is of this kind and its other operands are tensors of its
  /// own.
  template <class Definition>
  [[nodiscard]] Network::Node* sole_layer_after(const std::string& value) {
    const std::vector<Network::Node*> all = readers(value);
    Network::Node* node = all.size() == 1 ? all.front() : nullptr;
    return node && node->op.as<Definition>() && owns_its_parameters(*node) ? node : nullptr;
  }

  /// Whether it is a convolution or a linear layer, with float32 weights that nothing else reads.
  [[nodiscard]] bool is_product(const Network::Node& node) {
    const auto* matmul = node.op.as<Matmul>();
    return (node.op.as<Conv2d>() || (matmul && matmul->transpose_b && !matmul->transpose_a)) &&
           owns_its_parameters(node) && std::ranges::count(trainable_, node.inputs[1]) > 0;
  }

  /// The node that adds a product's bias. One that adds zeros is made if there is none.
  Network::Node& bias_of(Nodes::iterator product, int64_t channels) {
    if (Network::Node* bias = sole_layer_after<BiasAdd>(product->outputs[0])) return *bias;
    const std::string& weights = product->inputs[1];
    const std::string name = unused_name(weights.ends_with("weight")
                                             ? weights.substr(0, weights.rfind("weight")) + "bias"
                                             : weights + ".bias");
    set(name, Tensor::full({channels}, 0));
    trainable_.push_back(name);
    const std::string sums = unused_name(product->outputs[0] + ".sums");
    return *nodes.insert(
        std::next(product),
        {BiasAdd{}, {sums, name}, {std::exchange(product->outputs[0], sums)}, product->layer});
  }

  void set(const std::string& name, const Tensor& tensor) {
    const auto found = std::ranges::find(state_, name, &nn::NamedTensor::name);
    (found == state_.end() ? state_.emplace_back() : *found) = {name, tensor};
  }

  [[nodiscard]] std::string unused_name(std::string name) {
    while (tensor(name).defined() || !readers(name).empty()) name += '_';
    return name;
  }

  [[nodiscard]] Network finish() const {
    Network network({nodes.begin(), nodes.end()}, output_, state_, trainable_);
    network.set_training(false);
    return network_up_to(network, output_);
  }

 private:
  [[nodiscard]] bool owns_its_parameters(const Network::Node& node) {
    return std::ranges::all_of(std::span(node.inputs).subspan(1), [&](const std::string& name) {
      return tensor(name).defined() && tensor(name).dtype() == DType::f32 &&
             readers(name).size() == 1;
    });
  }

  std::string output_;
  nn::NamedTensors state_;
  std::vector<std::string> trainable_;
};

/// Its levels have 7 bits, so that AVX2 can add two products in 16 bits. It is a quarter faster if
/// it can add four: those of the channels 0, 1, 4 and 5 of each eight, or 2, 3, 6 and 7. That
/// seldom takes a larger scale.
float scale_for(std::span<const float> filter, int64_t channels) {
  // Rounding may add a half to each level.
  constexpr float most_of_one = 63, most_of_four = most_levels_in_16_bits - 2;
  const auto [least, most] = std::ranges::minmax(filter);
  // A filter of zeros needs a scale too.
  float scale = std::max({-least, most, 1e-20F}) / most_of_one;
  if (channels % 8 != 0) return scale;
  const int64_t taps = std::ssize(filter) / channels;
  for (int64_t first = 0; first < channels; first += first % 8 == 0 ? 2 : 6) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      float above = 0, below = 0;
      for (const int64_t channel : {first, first + 1, first + 4, first + 5}) {
        const float weight = filter[channel * taps + tap];
        (weight > 0 ? above : below) += weight / most_of_four;
      }
      scale = std::max({scale, above, -below});
    }
  }
  return scale;
}

std::optional<QuantizedLayer> rounded_weights(const Tensor& weights) {
  const std::vector<float> values = weights.to_values();
  if (!std::ranges::all_of(values, [](float x) { return std::isfinite(x); })) return std::nullopt;
  std::vector<float> scales(weights.dim(0));
  std::vector<uint8_t> levels;
  const size_t depth = values.size() / scales.size();
  for (float& scale : scales) {
    const std::span filter = std::span(values).subspan(levels.size(), depth);
    scale = scale_for(filter, weights.dim(1));
    for (const float value : filter)
      levels.push_back(static_cast<uint8_t>(std::lround(value / scale) + Dequantize::zero_point));
  }
  return QuantizedLayer{0, Tensor::from_values(weights.shape(), levels),
                        Tensor::from_values({weights.dim(0)}, scales), false};
}

/// Has these products read the value rounded. So do sums, if it is never negative and nothing else
/// reads it: a rectified shortcut is wide, and is then stored only as bytes.
void round_input(NetworkEditor& editor, const std::string& value, const FakeQuantize& levels,
                 std::vector<Network::Node*> products) {
  const auto is_among_them = [&](const Network::Node* node) {
    return std::ranges::count(products, node) > 0;
  };
  const std::vector<Network::Node*> all = editor.readers(value);
  if (levels.zero_point == 0 && std::ranges::all_of(all, [&](const Network::Node* node) {
        return is_among_them(node) || (node && node->op.as<Add>());
      }))
    products = all;
  const std::string rounded = editor.unused_name(value + ".rounded");
  const auto first = std::ranges::find_if(
      editor.nodes, [&](const Network::Node& node) { return is_among_them(&node); });
  editor.nodes.insert(first, {Unary<FakeQuantize>{levels}, {value}, {rounded}, first->layer});
  for (Network::Node* reader : products) std::ranges::replace(reader->inputs, value, rounded);
}

}  // namespace

Network with_norms_folded(const Network& network) {
  NetworkEditor editor(network);
  for (auto product = editor.nodes.begin(); product != editor.nodes.end(); ++product) {
    if (!editor.is_product(*product)) continue;
    const Network::Node* biased = editor.sole_layer_after<BiasAdd>(product->outputs[0]);
    const Network::Node* norm =
        editor.sole_layer_after<BatchNorm>((biased ? biased : &*product)->outputs[0]);
    if (!norm) continue;
    const auto of_norm = [&](size_t operand) { return editor.tensor(norm->inputs[operand]); };
    const Tensor scale = of_norm(1) / sqrt(of_norm(4) + norm->op.as<BatchNorm>()->epsilon);
    const Tensor weights = editor.tensor(product->inputs[1]);
    Shape by_filter(weights.rank(), 1);
    by_filter[0] = -1;
    editor.set(product->inputs[1], weights * reshape(scale, by_filter));
    Network::Node& bias = editor.bias_of(product, weights.dim(0));
    editor.set(bias.inputs[1], (editor.tensor(bias.inputs[1]) - of_norm(3)) * scale + of_norm(2));
    bias.outputs[0] = norm->outputs[0];
    editor.nodes.remove_if([&](const Network::Node& node) { return &node == norm; });
  }
  return editor.finish();
}

std::vector<QuantizedLayer> quantizable_layers(const Network& network) {
  // With fewer products for each result, rounding the input takes as long as it saves.
  constexpr int64_t least_depth = 16;
  NetworkEditor editor(network);
  std::vector<QuantizedLayer> layers;
  for (size_t place = 0; place < network.nodes().size(); ++place) {
    const Network::Node& node = network.nodes()[place];
    if (!editor.is_product(node)) continue;
    const Tensor weights = editor.tensor(node.inputs[1]);
    const auto* conv = node.op.as<Conv2d>();
    if (weights.size() < least_depth * weights.dim(0) || weights.size() == 0 ||
        (conv && conv->groups > 1 && weights.dim(1) == 1))
      continue;
    std::optional<QuantizedLayer> layer = rounded_weights(weights);
    if (!layer) continue;
    layer->node = place;
    layer->rounds_input = suits_packing(node.op, {DType::u8, weights.shape()});
    layers.push_back(*layer);
  }
  return layers;
}

Network with_layers_quantized(const Network& network, std::span<const QuantizedLayer> layers) {
  NetworkEditor editor(network);
  std::vector<NetworkEditor::Nodes::iterator> places;
  for (const QuantizedLayer& layer : layers)
    places.push_back(std::next(editor.nodes.begin(), layer.node));
  std::map<std::string, std::pair<FakeQuantize, std::vector<Network::Node*>>> inputs;
  for (size_t i = 0; const QuantizedLayer& layer : layers) {
    const auto product = places[i++];
    const std::string bias = editor.bias_of(product, layer.scales.size()).inputs[1];
    editor.set(bias,
               editor.tensor(bias) + Tensor::from_values(layer.scales.shape(), layer.lost_means));
    const std::string weights = product->inputs[1];
    const std::string levels = editor.unused_name(weights + std::string(Dequantize::levels_suffix));
    const std::string scales = editor.unused_name(weights + std::string(Dequantize::scales_suffix));
    editor.set(levels, layer.levels);
    editor.set(scales, layer.scales);
    product->inputs[1] = editor.unused_name("%" + weights);
    editor.nodes.insert(product,
                        {Dequantize{}, {levels, scales}, {product->inputs[1]}, product->layer});
    if (!layer.rounds_input) continue;
    inputs[product->inputs[0]].first = layer.input;
    inputs[product->inputs[0]].second.push_back(&*product);
  }
  for (const auto& [value, rounding] : inputs)
    round_input(editor, value, rounding.first, rounding.second);
  return editor.finish();
}

}  // namespace convoy::detail
