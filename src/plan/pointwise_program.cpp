#include "plan/pointwise_program.hpp"

#include <algorithm>
#include <set>

#include "ops/chain.hpp"
#include "ops/convert.hpp"
#include "ops/registry.hpp"
#include "ops/signs.hpp"
#include "plan/memory.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {
namespace {

/// The terms that the fragment's yields need.
std::vector<bool> live_terms(const Fragment& fragment) {
  std::vector<bool> is_live(fragment.terms.size());
  for (const Yield& yield : fragment.yields) is_live[yield.term] = true;
  for (size_t i = is_live.size(); i-- > 0;) {
    for (const int operand : {fragment.terms[i].instruction.a, fragment.terms[i].instruction.b}) {
      if (is_live[i] && operand >= 0) is_live[operand] = true;
    }
  }
  return is_live;
}

Node program_for(const Graph& graph, Fragment fragment) {
  // The first result is the one that may take an operand's memory.
  std::ranges::stable_sort(fragment.yields, std::greater{},
                           [&](const Yield& yield) { return graph.type(yield.value).bytes(); });
  const auto [samples, pixels, channels] = *fragment.extents();
  Pointwise program{samples, pixels, channels};
  const auto variation_of = [&](const Spread& spread) {
    return Variation{spread.varies_at(program.pixels * program.channels),
                     spread.varies_at(program.channels), spread.varies_inside};
  };
  const std::vector<bool> is_live = live_terms(fragment);
  std::vector<int> places(is_live.size());
  ValueIds inputs, outputs;
  for (size_t i = 0; i < places.size(); ++i) {
    if (!is_live[i]) continue;
    const Term& term = fragment.terms[i];
    Instruction step = term.instruction;
    for (int* operand : {&step.a, &step.b}) {
      if (*operand < 0) continue;
      *operand = places[*operand];
      step.varies = step.varies | program.instructions[*operand].varies;
    }
    if (term.is_load() || step.kind == Instruction::Kind::row_sum)
      step.varies = variation_of(term.spread);
    if (term.is_load()) {
      step.index = static_cast<int>(std::ranges::find(inputs, term.value) - inputs.begin());
      if (step.index == std::ssize(inputs)) inputs.push_back(term.value);
    }
    const bool is_copy = step.kind == Instruction::Kind::copy;
    places[i] = is_copy ? step.a : static_cast<int>(program.instructions.size());
    if (!is_copy) program.instructions.push_back(step);
  }
  for (const Yield& yield : fragment.yields) {
    program.results.push_back({places[yield.term], variation_of(yield.spread), yield.scale,
                               graph.type(yield.value), yield.has_narrow_terms});
    outputs.push_back(yield.value);
  }
  return {program, inputs, outputs, graph.producer(outputs[0])->layer};
}

/// In bfloat16, a chain's own kernels take eight channels at a time or one. A program takes two or
/// four as well.
bool is_slow_alone(const Graph& graph, const Node& node) {
  constexpr int64_t worth_compiling = 1 << 18;
  const TensorType& x = graph.type(node.inputs[0]);
  return is_among(node.op, ChainOps{}) && x.dtype == DType::bf16 && x.size() >= worth_compiling &&
         x.dim(1) % 2 == 0 && x.dim(1) % 8 != 0;
}

/// In the old graph's values.
Node node_for(const Graph& graph, const Fragment& fragment) {
  std::set<const Node*> origins;
  for (const Yield& yield : fragment.yields) origins.insert(graph.producer(yield.value));
  const std::vector<bool> is_live = live_terms(fragment);
  for (size_t i = 0; i < is_live.size(); ++i) {
    if (is_live[i] && !fragment.terms[i].is_load()) origins.insert(fragment.terms[i].origin);
  }
  const bool is_one_node = origins.size() == 1 && !fragment.yields[0].is_second_form &&
                           !is_among((*origins.begin())->op, SignOps{}) &&
                           !is_slow_alone(graph, **origins.begin());
  return is_one_node ? **origins.begin() : program_for(graph, fragment);
}

/// The nodes that are needed, last first, and without the aliases.
std::vector<Node> needed_nodes(const Graph& graph,
                               const std::vector<std::optional<Fragment>>& fragments) {
  const ValueIds sources = alias_sources(graph);
  std::vector<bool> is_needed(graph.value_count());
  for (const ValueId output : graph.outputs()) is_needed[sources[output]] = true;
  std::vector<Node> nodes;
  for (size_t i = fragments.size(); i-- > 0;) {
    if (graph.nodes()[i].op.as<Alias>()) continue;
    std::optional<Fragment> work = fragments[i];
    if (work) std::erase_if(work->yields, [&](const Yield& one) { return !is_needed[one.value]; });
    if (work && work->yields.empty()) continue;
    nodes.push_back(work ? node_for(graph, *work) : graph.nodes()[i]);
    for (const ValueId input : nodes.back().inputs) is_needed[sources[input]] = true;
  }
  return nodes;
}

}  // namespace

Graph with_programs(const Graph& graph, const std::vector<std::optional<Fragment>>& fragments) {
  std::vector<Node> nodes = needed_nodes(graph, fragments);
  std::ranges::reverse(nodes);
  return rebuilt(graph, nodes);
}

ProgramForms::ProgramForms(const Graph& graph, const Fusions& fusions)
    : graph_(&graph), narrowest_(*fusions.pointwise), sources_(alias_sources(graph)) {}

std::optional<Node> ProgramForms::of(const Node& node, int64_t channels) const {
  Node form = node;
  if (!node.op.as<Pointwise>()) {
    std::optional<Fragment> fragment = fragment_of(*graph_, node, narrowest_);
    if (!fragment) return std::nullopt;
    for (Term& term : fragment->terms) {
      if (term.is_load()) term.value = sources_[term.value];
    }
    form = program_for(*graph_, *fragment);
  }
  const std::optional<Pointwise> program = form.op.as<Pointwise>()->with_channels(channels);
  if (!program) return std::nullopt;
  form.op = *program;
  return form;
}

}  // namespace convoy::detail
