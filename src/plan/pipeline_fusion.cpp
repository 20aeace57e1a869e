// A pipeline starts at a product with packed weights, and takes each later node that alone reads
// its result, for as long as it can. It runs where its last node stood.
#include <algorithm>
#include <deque>
#include <map>

#include "ops/convert.hpp"
#include "ops/packing.hpp"
#include "ops/pipeline.hpp"
#include "ops/pooling.hpp"
#include "ops/product.hpp"
#include "ops/reduce.hpp"
#include "plan/memory.hpp"
#include "plan/passes.hpp"
#include "plan/patterns.hpp"
#include "plan/pointwise_terms.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {
namespace {

using Stage = Pipeline::Stage;
using Step = Pipeline::Step;

/// A pipeline while it grows, in values of the old graph.
struct Growing {
  Pipeline op;
  ValueIds operands;
  std::string layer;
  const Node* last = nullptr;
  /// The node that takes its means, if any.
  const Node* mean = nullptr;

  [[nodiscard]] const Pipeline::Picture& picture() const { return op.input_of(op.stages.size()); }
  [[nodiscard]] ValueId result() const { return last->outputs[0]; }

  int add_operand(ValueId value) {
    operands.push_back(value);
    return static_cast<int>(operands.size()) - 1;
  }
};

Pipeline::Picture picture_in(const TensorType& type) {
  if (type.rank() == 2) return {type.dim(0), 1, type.dim(1)};
  return {type.dim(2), type.dim(3), type.dim(1)};
}

int64_t samples_in(const TensorType& type) { return type.rank() == 2 ? 1 : type.dim(0); }

/// How a value that is spread so varies over a pipeline's result, if a step can read it.
std::optional<Variation> variation_in(const Spread& spread, const Growing& pipeline) {
  const auto [lines, width, channels] = pipeline.picture();
  using Cuts = std::vector<int64_t>;
  if (!spread.varies_inside) return std::nullopt;
  if (spread.cuts == Cuts{channels} ||
      (spread.cuts.empty() && pipeline.op.samples * lines * width == 1))
    return Variation{.channels = true};
  if (spread.cuts == Cuts{channels, channels * lines * width})
    return Variation{.samples = true, .channels = true};
  return spread.cuts.empty() ? std::optional(Variation::full()) : std::nullopt;
}

class PipelineFusion {
 public:
  explicit PipelineFusion(const Graph& graph)
      : graph_(graph), sources_(alias_sources(graph)), readers_(readers_through_aliases(graph)) {}

  Graph run() {
    for (const Node& node : graph_.nodes()) {
      // A pipeline reads its operands later than its first node did.
      if (writes_state(node)) break;
      if (!take_product(node) && !take_pooling(node) && !take_step(node)) take_mean(node);
    }
    for (Growing& pipeline : pipelines_) settle_results(pipeline);
    Rewriter rewriter(graph_);
    return rewriter.run([&](const Node& node) { return rewrite(node, rewriter); });
  }

 private:
  /// The pipeline whose result the value is so far, or null.
  [[nodiscard]] Growing* ending_in(ValueId value) const {
    const Node* maker = graph_.producer(sources_[value]);
    const auto found = owners_.find(maker);
    return found != owners_.end() && found->second->last == maker ? found->second : nullptr;
  }

  /// The same, if the value has no other reader.
  [[nodiscard]] Growing* open_at(ValueId value) const {
    const bool is_alone = readers_[sources_[value]].size() == 1 && graph_.type(value).is_native();
    return is_alone ? ending_in(value) : nullptr;
  }

  /// The same, if that also sees it as a picture of the same sizes.
  [[nodiscard]] Growing* open_at_picture(ValueId value) const {
    Growing* pipeline = open_at(value);
    const TensorType& type = graph_.type(value);
    return pipeline && pipeline->picture() == picture_in(type) ? pipeline : nullptr;
  }

  void absorb(Growing& pipeline, const Node& node) {
    pipeline.last = &node;
    owners_[&node] = &pipeline;
  }

  /// Nothing unless its weights are packed.
  std::optional<Stage> stage_of(const Node& node, ValueIds& weights) const {
    const auto* conv = node.op.as<Conv2d>();
    if (!conv && !node.op.as<Matmul>()) return std::nullopt;
    Stage stage{Stage::Kind::dense, picture_in(graph_.type(node.outputs[0]))};
    weights = {node.inputs[1]};
    if (const Node* maker = graph_.producer(weights[0]); op_of<Dequantize>(maker)) {
      weights = maker->inputs;
      stage.levels = levels_of(graph_, node.inputs[0]);
      if (!stage.levels) return std::nullopt;
    }
    const Node* unpacking = graph_.producer(weights[0]);
    if (!op_of<Unpack>(unpacking)) return std::nullopt;
    weights[0] = unpacking->inputs[0];
    const TensorType& type = graph_.type(weights[0]);
    if (!suits_packing(node.op, type) || type.panel_groups != panel_groups_for(node.op, type) ||
        graph_.type(node.inputs[0]).size() == 0)
      return std::nullopt;
    if (!conv) return stage;
    stage.size = {type.dim(2), type.dim(3)};
    stage.window = conv->window;
    stage.groups = type.panel_groups;
    if (stage.groups < conv->groups) stage.kind = Stage::Kind::depthwise;
    return stage;
  }

  /// A depthwise or grouped convolution can follow each part of a dense one's channels. A second
  /// dense one needs all of them, so that pays only where few weights narrow a large tensor.
  [[nodiscard]] bool is_worth_joining(const Growing& pipeline, const Stage& next,
                                      ValueId weights) const {
    constexpr int64_t large_bytes = 512 << 10, few_bytes = 320 << 10;
    const std::vector<Stage>& stages = pipeline.op.stages;
    const int64_t dense = std::ranges::count(stages, Stage::Kind::dense, &Stage::kind);
    if (dense > 1) return false;
    if (next.groups > 1) {
      const int64_t channels = next.result.channels;
      return stages.back().kind == Stage::Kind::dense && pipeline.picture().channels == channels &&
             (are_slight_groups(channels / next.groups, next.result.pixels()) ||
              next.window.stride != Size2{1, 1});
    }
    if (next.kind == Stage::Kind::depthwise) return stages.back().kind == Stage::Kind::dense;
    int64_t bytes = graph_.type(weights).bytes();
    for (const Stage& stage : stages)
      bytes += stage.weights > 0 ? graph_.type(pipeline.operands[stage.weights]).bytes() : 0;
    const Pipeline::Picture& between = pipeline.picture();
    const int64_t element_bytes = next.levels ? 1 : 4;
    return next.is_pointwise() && next.result.channels <= between.channels && bytes <= few_bytes &&
           pipeline.op.samples * between.pixels() * between.channels * element_bytes >= large_bytes;
  }

  bool take_product(const Node& node) {
    ValueIds weights;
    std::optional<Stage> stage = stage_of(node, weights);
    if (!stage) return false;
    Growing* pipeline = open_at_picture(node.inputs[0]);
    if (!pipeline || !is_worth_joining(*pipeline, *stage, weights[0]))
      pipeline = &start_before(node, *stage);
    stage->weights = static_cast<int>(pipeline->operands.size());
    for (const ValueId value : weights) pipeline->add_operand(sources_[value]);
    pipeline->op.stages.push_back(*std::move(stage));
    absorb(*pipeline, node);
    return true;
  }

  /// A gate and a rounding that the product alone reads go into a map before it.
  Growing& start_before(const Node& product, const Stage& stage) {
    const TensorType& x = graph_.type(product.inputs[0]);
    Growing& pipeline = pipelines_.emplace_back(
        Growing{{samples_in(x), picture_in(x), {}}, {product.inputs[0]}, product.layer});
    // Winograd's method reads its input where it lies.
    if (stage.kind == Stage::Kind::dense && !stage.levels && !stage.is_pointwise()) return pipeline;
    std::vector<Step> steps;
    while (true) {
      const ValueId value = sources_[pipeline.operands[0]];
      const Node* maker = graph_.producer(value);
      if (!maker || owners_.contains(maker) || readers_[value].size() != 1) break;
      const auto is_whole = [&](ValueId input) { return graph_.type(input).size() == x.size(); };
      const size_t main = std::ranges::find_if(maker->inputs, is_whole) - maker->inputs.begin();
      std::optional<Step> step = step_of(*maker, main, pipeline);
      const bool gates = step && step->kind == Step::Kind::multiply && !step->varies.pixels;
      if (!step || (!gates && !step->rounding())) break;
      if (gates) step->operand = pipeline.add_operand(maker->inputs[1 - main]);
      steps.insert(steps.begin(), *step);
      owners_[maker] = &pipeline;
      pipeline.operands[0] = maker->inputs[main];
    }
    if (!steps.empty()) pipeline.op.stages.push_back({.result = pipeline.op.input, .steps = steps});
    return pipeline;
  }

  bool take_pooling(const Node& node) {
    const auto* pooling = node.op.as<MaxPool>();
    if (!pooling || !readers_[node.outputs[1]].empty()) return false;
    Growing* pipeline = open_at_picture(node.inputs[0]);
    if (!pipeline || pipeline->op.stages.back().kind != Stage::Kind::dense) return false;
    pipeline->op.stages.push_back({Stage::Kind::max_pool, picture_in(graph_.type(node.outputs[0])),
                                   pooling->size, pooling->window});
    absorb(*pipeline, node);
    return true;
  }

  /// The node as a step on its operand `main`, which is like the pipeline's result.
  [[nodiscard]] std::optional<Step> step_of(const Node& node, size_t main,
                                            const Growing& pipeline) const {
    const auto is_native = [&](ValueId value) { return graph_.type(value).is_native(); };
    if (main >= node.inputs.size() || !std::ranges::all_of(node.inputs, is_native) ||
        graph_.type(node.outputs[0]).size() != graph_.type(node.inputs[main]).size())
      return std::nullopt;
    if (node.op.as<BiasAdd>()) {
      if (main != 0 || graph_.type(node.inputs[1]).size() != pipeline.picture().channels)
        return std::nullopt;
      return Step{.kind = Step::Kind::add, .varies = {.channels = true}};
    }
    const std::optional<Fragment> fragment = fragment_of(graph_, node, DType::f32);
    if (!fragment || !fragment->terms[main].spread.is_full()) return std::nullopt;
    const Instruction& last = fragment->terms.back().instruction;
    if (last.kind == Instruction::Kind::unary && fragment->terms.size() == 2)
      return Step{.formula = last};
    if (!node.op.as<Add>() && !node.op.as<Multiply>()) return std::nullopt;
    const std::optional<Variation> varies =
        variation_in(fragment->terms[1 - main].spread, pipeline);
    if (!varies) return std::nullopt;
    return Step{.kind = node.op.as<Add>() ? Step::Kind::add : Step::Kind::multiply,
                .varies = *varies};
  }

  bool take_step(const Node& node) {
    for (size_t main = 0; main < std::min<size_t>(node.inputs.size(), 2); ++main) {
      Growing* pipeline = open_at(node.inputs[main]);
      std::optional<Step> step = pipeline ? step_of(node, main, *pipeline) : std::nullopt;
      if (!step) continue;
      if (step->kind != Step::Kind::unary)
        step->operand = pipeline->add_operand(node.inputs[1 - main]);
      pipeline->op.stages.back().steps.push_back(*step);
      absorb(*pipeline, node);
      return true;
    }
    return false;
  }

  void take_mean(const Node& node) {
    const auto* mean = node.op.as<Mean>();
    Growing* pipeline = mean ? ending_in(node.inputs[0]) : nullptr;
    if (!pipeline || pipeline->mean) return;
    const TensorType& x = graph_.type(node.inputs[0]);
    if (x.rank() != 4 || !x.is_native() || picture_in(x) != pipeline->picture() ||
        mean->reduced_axes(x) != AxisSet(0b1100))
      return;
    pipeline->mean = &node;
    owners_[&node] = pipeline;
  }

  /// A result that is rounded is stored as bytes, if only pipelines read it.
  void settle_results(Growing& pipeline) {
    const ValueId result = pipeline.result();
    pipeline.op.results = {graph_.type(result)};
    if (pipeline.mean) pipeline.op.results.push_back(graph_.type(pipeline.mean->outputs[0]));
    const std::vector<Step>& steps = pipeline.op.stages.back().steps;
    const auto is_in_a_pipeline = [&](const Node* reader) {
      return owners_.contains(reader) && !reader->op.as<BiasAdd>();
    };
    if (steps.empty() || !steps.back().rounding() ||
        !std::ranges::all_of(readers_[result], is_in_a_pipeline))
      return;
    pipeline.op.results[0].dtype = DType::u8;
    stored_levels_[result] = *steps.back().rounding();
  }

  std::optional<ValueIds> rewrite(const Node& node, Rewriter& rewriter) {
    if (node.op.as<Alias>() && rewriter[node.inputs[0]] == Rewriter::dropped) return ValueIds{};
    const auto found = owners_.find(&node);
    if (found == owners_.end()) return std::nullopt;
    Growing& pipeline = *found->second;
    if (&node == pipeline.mean) return ValueIds{means_.at(&pipeline)};
    if (&node != pipeline.last) return ValueIds{};
    ValueIds operands;
    for (const ValueId operand : pipeline.operands) {
      const ValueId source = sources_[operand];
      if (const auto levels = stored_levels_.find(source); levels != stored_levels_.end())
        pipeline.op.operand_levels[static_cast<int>(operands.size())] = levels->second;
      operands.push_back(rewriter[source]);
    }
    const ValueIds results = rewriter.emit(pipeline.op, operands, pipeline.layer);
    means_[&pipeline] = results.back();
    return ValueIds{results.front()};
  }

  const Graph& graph_;
  ValueIds sources_;
  std::vector<std::vector<const Node*>> readers_;
  std::deque<Growing> pipelines_;
  std::map<const Node*, Growing*> owners_;
  std::map<ValueId, FakeQuantize> stored_levels_;
  std::map<const Growing*, ValueId> means_;
};

}  // namespace

Graph fuse_pipelines(const Graph& graph) { return PipelineFusion(graph).run(); }

}  // namespace convoy::detail
