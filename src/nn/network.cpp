#include "nn/network.hpp"

#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "nn/analysis/residual_blocks.hpp"
#include "ops/batch_norm.hpp"
#include "ops/binary.hpp"
#include "ops/convert.hpp"
#include "ops/normalization.hpp"
#include "ops/observe.hpp"
#include "ops/packing.hpp"
#include "ops/quantization.hpp"
#include "ops/registry.hpp"
#include "ops/unary.hpp"
#include "plan/passes.hpp"

namespace convoy::detail {
namespace {

/// Zeroes whole samples, and scales the others so that the mean stays.
Tensor drop_samples(const Tensor& x, double probability) {
  Shape shape(x.rank(), 1);
  shape.front() = x.dim(0);
  const Tensor chance = normal_cdf(randn(shape, x.dtype(), x.device()));
  return x * (apply_op(IsLess{}, full_like(chance, probability), chance) / (1 - probability));
}

}  // namespace

/// Holds a module and its children in evaluation mode, and then gives each its own mode back.
class EvaluationScope {
 public:
  explicit EvaluationScope(nn::Module& module) { hold(module); }
  ~EvaluationScope() {
    for (nn::Module* module : were_training_) module->training_ = true;
  }
  EvaluationScope(const EvaluationScope&) = delete;
  EvaluationScope& operator=(const EvaluationScope&) = delete;

 private:
  void hold(nn::Module& module) {
    if (std::exchange(module.training_, false)) were_training_.push_back(&module);
    for (const auto& child : module.children_) hold(*child);
  }

  std::vector<nn::Module*> were_training_;
};

Network::Network(std::vector<Node> nodes, std::string output, const nn::NamedTensors& state,
                 const std::vector<std::string>& trainable)
    : nodes_(std::move(nodes)), output_(std::move(output)), trainable_(trainable) {
  std::set<std::string, std::less<>> defined{std::string(input)};
  const auto define = [&](const std::string& name) {
    if (!defined.insert(name).second) fail("the network defines '{}' twice", name);
  };
  const auto require = [&](const std::string& name) {
    if (!defined.contains(name)) fail("the network uses '{}', which it does not have", name);
  };
  const std::set<std::string_view> trains(trainable.begin(), trainable.end());
  for (const auto& [name, tensor] : state) {
    define(name);
    adopt(name, tensor, trains.contains(name));
  }
  std::ranges::for_each(trainable, require);
  for (const Node& node : nodes_) {
    if (node.inputs.empty() || node.outputs.empty()) fail("{} is not connected", node.op.name());
    std::ranges::for_each(node.inputs, require);
    std::ranges::for_each(node.outputs, define);
  }
  require(output_);
}

Network Network::record(nn::Module& module, const TensorType& example, Device device,
                        const Finish& finish) {
  const EvaluationScope evaluating(module);
  Trace trace(Trace::Purpose::store);
  const Tensor x = trace.add_argument(example, device);
  const Tensor result = finish ? finish(x, module(x)) : module(x);
  trace.graph().add_output(trace.value_of(result));
  const Graph graph = remove_dead_nodes(trace.graph());

  // The module's own order is PyTorch's. Tensors that it uses without owning become constants.
  nn::NamedTensors state = module.state();
  std::vector<std::string> names(graph.value_count());
  names[graph.inputs().front()] = input;
  for (size_t i = 0; i < trace.captures().size(); ++i) {
    const Tensor& captured = trace.captures()[i].tensor;
    const auto owned =
        std::ranges::find(state, &data_of(captured),
                          [](const nn::NamedTensor& named) { return &data_of(named.tensor); });
    names[graph.inputs()[i + 1]] =
        owned != state.end() ? owned->name
                             : state.emplace_back(fmt::format("%constant{}", i), captured).name;
  }

  const std::vector<std::string_view> storable = stored_op_names();
  std::vector<Node> nodes;
  for (const detail::Node& traced : graph.nodes()) {
    if (std::ranges::count(storable, traced.op.name()) == 0)
      fail("{} cannot be part of a model; nor can losses, updates, randn or sample_batch",
           traced.label());
    Node& node = nodes.emplace_back(Node{traced.op, {}, {}, traced.layer});
    for (const ValueId value : traced.inputs) node.inputs.push_back(names[value]);
    for (const ValueId value : traced.outputs) {
      node.outputs.push_back(names[value] = fmt::format("%{}", value - graph.inputs().size()));
    }
  }
  std::vector<std::string> trainable;
  for (const nn::NamedTensor& parameter : module.parameters()) trainable.push_back(parameter.name);
  return {std::move(nodes), names[graph.outputs().front()], state, trainable};
}

std::map<std::string, Tensor, std::less<>> Network::run_nodes(const Tensor& x,
                                                              const nn::NamedTensors& stand_ins) {
  std::map<std::string, Tensor, std::less<>> values{{std::string(input), x}};
  if (observer_) values[std::string(input)] = apply_op(Observe{observer_}, x);
  for (const auto& [name, tensor] : state()) values[name] = tensor;
  for (const auto& [name, tensor] : stand_ins) values[name] = tensor;
  for (size_t index = 0; index < nodes_.size(); ++index) {
    const Node& node = nodes_[index];
    Tensors operands;
    for (const std::string& name : node.inputs) operands.push_back(values[name]);
    const LayerScope scope(node.layer);
    // One sample is too few for a batch's statistics.
    const bool is_held = index < frozen_nodes_ || (node.op.as<BatchNorm>() && isolates_samples());
    const bool trains = training() && !is_held;
    if (const auto found = dropped_.find(index); trains && found != dropped_.end()) {
      const auto [operand, probability] = found->second;
      operands[operand] = drop_samples(operands[operand], probability);
    }
    const Tensors results = apply_all(node.op, operands, trains);
    for (size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i) {
      values[node.outputs[i]] = results[i];
    }
  }
  return values;
}

Tensor Network::forward(const Tensor& x) {
  const auto run = [&] {
    if (!isolates_samples() || x.rank() == 0 || x.dim(0) <= 1) return run_nodes(x)[output_];
    Tensors results;
    for (int64_t i = 0; i < x.dim(0); ++i)
      results.push_back(run_nodes(slice(x, 0, i, i + 1))[output_]);
    return concat(results, 0);
  };
  return run_traced([&] { return Tensors{run()}; }).front();
}

const std::string& Network::result_of(std::string_view layer) const {
  const auto last = std::find_if(nodes_.rbegin(), nodes_.rend(), [&](const Node& node) {
    return node.layer == layer || node.layer.starts_with(fmt::format("{}.", layer));
  });
  if (last == nodes_.rend()) fail("the network has no layer '{}'", layer);
  return last->outputs.front();
}

Tensors Network::forward_with(const Tensor& x, const std::vector<std::string>& values) {
  if (values.empty()) return {(*this)(x)};
  auto all = run_nodes(x);
  Tensors results{all[output_]};
  for (const std::string& name : values) results.push_back(all.at(name));
  return results;
}

Tensor Network::forward_using(const Tensor& x, const nn::NamedTensors& stand_ins) {
  return run_nodes(x, stand_ins)[output_];
}

int64_t Network::count_weights() const {
  int64_t count = 0;
  for (const nn::NamedTensor& parameter : parameters()) count += parameter.tensor.size();
  for (const auto& [name, tensor] : state())
    count += name.ends_with(Dequantize::levels_suffix) ? tensor.size() : 0;
  return count;
}

Types Network::infer(const TensorType& example, Device device) {
  const EvaluationScope evaluating(*this);
  Trace trace(Trace::Purpose::store);
  auto values = run_nodes(trace.add_argument(example, device));
  Types types;
  for (const Node& node : nodes_) types.push_back(type_of(values[node.outputs.front()]));
  return types;
}

TensorType Network::infer_output(const TensorType& example, Device device) {
  const EvaluationScope evaluating(*this);
  Trace trace(Trace::Purpose::store);
  return type_of(forward(trace.add_argument(example, device)));
}

TensorType Network::infer_value(const TensorType& example, Device device,
                                const std::string& value) {
  const EvaluationScope evaluating(*this);
  Trace trace(Trace::Purpose::store);
  return type_of(run_nodes(trace.add_argument(example, device)).at(value));
}

Graph Network::graph_for(const TensorType& example, Device device) {
  const EvaluationScope evaluating(*this);
  Trace trace(Trace::Purpose::store);
  const Tensor y = forward(trace.add_argument(example, device));
  trace.graph().add_output(trace.value_of(y));
  return trace.graph();
}

void Network::isolate_samples(int64_t rank) {
  const std::string whole(input);
  const std::string sample = "%sample";
  for (Node& node : nodes_) std::ranges::replace(node.inputs, whole, sample);
  Shape shape(rank, 0);
  shape.front() = 1;
  nodes_.insert(nodes_.begin(), {Reshape{shape}, {whole}, {sample}, ""});
}

bool Network::isolates_samples() const {
  const auto* reshaping = nodes_.empty() ? nullptr : nodes_.front().op.as<Reshape>();
  if (!reshaping || reshaping->literal || nodes_.front().inputs.front() != input) return false;
  const Shape& shape = reshaping->shape;
  return shape.size() > 1 && shape.front() == 1 &&
         std::ranges::count(shape, 0) == std::ssize(shape) - 1;
}

Network::Output Network::expose_logits() {
  if (nodes_.empty() || nodes_.back().outputs.front() != output_) return Output::logits;
  const Op& last = nodes_.back().op;
  const bool is_logistic = last.as<Unary<LogisticOutput>>() != nullptr;
  if (!is_logistic && !last.as<Softmax>()) return Output::logits;
  output_ = nodes_.back().inputs.front();
  nodes_.pop_back();
  return is_logistic ? Output::logistic : Output::logits;
}

void Network::move_to(Device device) {
  nn::NamedTensors moved = state();
  for (nn::NamedTensor& named : moved) named.tensor = named.tensor.to(device);
  *this = Network(nodes_, output_, moved, trainable_);
}

void Network::pack_weights() {
  std::map<std::string, std::string> levels_behind;
  std::multimap<std::string, const Op*> products;
  for (const Node& node : nodes_) {
    if (node.op.as<Dequantize>()) levels_behind[node.outputs[0]] = node.inputs[0];
    if (node.inputs.size() != 2) continue;
    const auto levels = levels_behind.find(node.inputs[1]);
    products.emplace(levels == levels_behind.end() ? node.inputs[1] : levels->second, &node.op);
  }
  // Each tensor is let go before the next is packed.
  for (auto& [name, tensor] : state()) {
    const auto product = products.find(name);
    if (product == products.end() || !suits_packing(*product->second, type_of(tensor))) continue;
    const int64_t groups = panel_groups_for(*product->second, type_of(tensor));
    adopt(name, packed_in_place(std::exchange(tensor, {}), groups),
          std::ranges::count(trainable_, name) > 0);
  }
}

bool Network::is_quantized() const {
  return std::ranges::any_of(nodes_, [](const Node& node) { return node.op.as<Dequantize>(); });
}

void Network::freeze_through(const std::string& layer) {
  std::vector<std::string_view> layers;
  frozen_nodes_ = 0;
  for (size_t index = 0; index < nodes_.size(); ++index) {
    const std::string& name = nodes_[index].layer;
    if (name == layer || name.starts_with(layer + ".")) frozen_nodes_ = index + 1;
    if (layers.empty() || layers.back() != name) layers.push_back(name);
  }
  if (frozen_nodes_ == 0) {
    fail<UsageError>("there is no layer '{}' to freeze{}", layer, suggestion(layer, layers));
  }
  for (const auto& [name, tensor] : parameters()) {
    const auto reads_it = [&](const Node& node) {
      return std::ranges::count(node.inputs, name) > 0;
    };
    if (std::ranges::any_of(std::span(nodes_).first(frozen_nodes_), reads_it))
      adopt(name, tensor, false);
  }
  if (parameters().empty())
    fail<UsageError>("freezing through '{}' leaves nothing to train", layer);
}

void Network::drop_branches(double last) {
  const std::vector<Branch> branches = residual_branches(*this);
  if (branches.empty())
    fail<UsageError>("'stochastic_depth' needs a network with residual blocks, and this has none");
  for (double depth = 1; const auto& [node, operand] : branches)
    dropped_[node] = {operand, last * depth++ / static_cast<double>(branches.size())};
}

}  // namespace convoy::detail
