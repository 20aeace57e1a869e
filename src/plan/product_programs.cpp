// A product moves down to the program that first reads its result, and takes it as its epilogue.
#include <algorithm>
#include <ranges>

#include "ops/product.hpp"
#include "ops/registry.hpp"
#include "plan/passes.hpp"
#include "plan/patterns.hpp"
#include "plan/pointwise_program.hpp"
#include "plan/rewrite.hpp"

namespace convoy::detail {
namespace {

/// A block of a product has some channels of some pixels, and does not know where samples end.
bool suits_an_epilogue(const Pointwise& program, const TensorType& core_result) {
  const auto keeps_channels = [](const Pointwise::Result& result) { return result.kept.channels; };
  return program.samples == 1 && program.pixels * program.channels == core_result.size() &&
         !program.sums_rows() && std::ranges::all_of(program.results, keeps_channels);
}

/// A thread of such a kernel may have fewer channels than a byte has signs.
bool is_grouped(const Op& core) {
  const Convolution* conv = core.as<Conv2d>();
  if (!conv) conv = core.as<Conv2dInputGrad>();
  return conv && conv->groups > 1;
}

class ProgramAttacher {
 public:
  ProgramAttacher(const Graph& graph, const Fusions& fusions)
      : graph_(graph),
        dtype_(*fusions.products),
        forms_(graph, fusions),
        readers_(readers_through_aliases(graph)) {}

  Graph run() {
    std::vector<Node> nodes = graph_.nodes();
    const auto place_of = [&](const Node* node) { return node - graph_.nodes().data(); };
    // Of two products that one program reads, the later has less far to move.
    for (const Node& core : std::views::reverse(graph_.nodes())) {
      const Node* reader = first_reader(core);
      if (!reader || nodes[place_of(reader)].op.as<Product>()) continue;
      std::optional<Node> product = attached(core, *reader);
      if (!product) continue;
      nodes[place_of(reader)] = *std::move(product);
      nodes[place_of(&core)].outputs.clear();
    }
    std::erase_if(nodes, [](const Node& node) { return node.outputs.empty(); });
    return rebuilt(graph_, nodes);
  }

 private:
  /// Null unless the node is a core that could move there.
  [[nodiscard]] const Node* first_reader(const Node& core) const {
    const auto* matmul = core.op.as<Matmul>();
    if (matmul ? matmul->transpose_a : !is_among(core.op, OpList<Conv2d, Conv2dInputGrad>{}))
      return nullptr;
    const ValueId result = core.outputs[0];
    const auto suits = [&](ValueId value) {
      return graph_.type(value).dtype == dtype_ && graph_.type(value).size() > 0;
    };
    if (!std::ranges::all_of(core.values(), suits) || readers_[result].empty()) return nullptr;
    const Node* reader = readers_[result].front();
    return reader && std::none_of(&core, reader, writes_state) ? reader : nullptr;
  }

  [[nodiscard]] std::optional<Node> attached(const Node& core, const Node& reader) const {
    const ValueId result = core.outputs[0];
    const TensorType& type = graph_.type(result);
    const std::optional<Node> form = forms_.of(reader, type.dim(1));
    if (!form) return std::nullopt;
    Pointwise program = *form->op.as<Pointwise>();
    const size_t place = std::ranges::find(form->inputs, result) - form->inputs.begin();
    if (place == form->inputs.size() || !program.streams(place) ||
        !suits_an_epilogue(program, type) || (program.has_signs() && is_grouped(core.op)))
      return std::nullopt;

    Node product{core.op, core.inputs, form->outputs, core.layer};
    std::vector<int> positions;
    for (const ValueId input : form->inputs) {
      positions.push_back(input == result ? 0 : static_cast<int>(product.inputs.size()));
      if (input != result) product.inputs.push_back(input);
    }
    int loaded = 0;
    for (int i = 0; i < std::ssize(program.instructions); ++i) {
      Instruction& step = program.instructions[i];
      if (step.kind != Instruction::Kind::load) continue;
      step.index = positions[step.index];
      if (step.index == 0) loaded = i;
    }
    if (readers_[result].back() != &reader) {
      program.results.push_back({loaded, Variation::full(), 1, type});
      product.outputs.push_back(result);
    }
    product.op = Product{{}, core.op, program};
    return product;
  }

  const Graph& graph_;
  DType dtype_;
  ProgramForms forms_;
  std::vector<std::vector<const Node*>> readers_;
};

}  // namespace

Graph attach_programs(const Graph& graph, const Fusions& fusions) {
  return ProgramAttacher(graph, fusions).run();
}

}  // namespace convoy::detail
