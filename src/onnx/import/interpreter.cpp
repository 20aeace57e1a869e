#include "onnx/import/interpreter.hpp"

#include <algorithm>
#include <span>

#include "base/errors.hpp"
#include "onnx/import/graph.hpp"
#include "onnx/import/rules.hpp"

namespace convoy::detail::onnx::importing {
namespace {

const Rules& every_rule() {
  static const Rules all = [] {
    Rules rules;
    for (const auto add :
         {add_activation_rules, add_arithmetic_rules, add_cast_rules, add_constant_rules,
          add_convolution_rules, add_einsum_rules, add_indexing_rules, add_normalization_rules,
          add_pooling_rules, add_product_rules, add_quantization_rules, add_random_rules,
          add_reduction_rules, add_resize_rules, add_shape_rules}) {
      add(rules);
    }
    return rules;
  }();
  return all;
}

void require_rules(const std::vector<const Node*>& nodes) {
  std::string list;
  for (const Node* node : nodes) {
    if (!is_supported(*node)) list += "\n  " + node_label(*node);
  }
  if (!list.empty()) fail("these operators are not supported:{}", list);
}

/// Keeps what a graph may ask for in proportion to what it brings, so that a few bytes cannot claim
/// all memory.
class Allowance {
 public:
  Allowance(const File& file, const NamedValues& given) {
    int64_t stored = 0;
    for (const auto& [name, array] : file.initializers) stored += array.bytes.size();
    for (const Node& node : file.nodes) {
      for (const auto& [key, attribute] : node.attributes) {
        if (const auto* array = std::get_if<Array>(&attribute)) stored += array->bytes.size();
      }
    }
    int64_t input = 0;
    for (const auto& [name, value] : given) input += value.size();
    constants_left_ += 4 * (stored + input);
    largest_tensor_ += stored + 1024 * input;
  }

  /// A known value counts each time that it is made or read.
  void charge(const Value& value) {
    constants_left_ -= value.host_count();
    if (constants_left_ < 0) fail("the graph makes far more constants than the file holds");
  }

  /// Looks at the values traced since the last call, none of which has memory yet.
  void check_traced(const Graph& graph) {
    for (; std::cmp_less(unchecked_, graph.value_count()); ++unchecked_) {
      const TensorType& type = graph.type(unchecked_);
      if (type.size() > largest_tensor_) fail("{} is far too large for this file and input", type);
    }
  }

 private:
  int64_t constants_left_ = int64_t{1} << 24;
  int64_t largest_tensor_ = int64_t{1} << 28;
  ValueId unchecked_ = 0;
};

class Interpreter {
 public:
  Interpreter(const File& file, NamedValues given, const Target& target)
      : file_(file), target_(target), allowance_(file, given), values_(std::move(given)) {}

  void run(const Node& node) {
    const size_t earlier_checks = target_.checks ? target_.checks->size() : 0;
    try {
      keep(node, translate(node));
    } catch (const LateSetting& error) {
      fail<LateSetting>("{}: {}", node_label(node), error.what());
    } catch (const Error& error) {
      fail("{}: {}", node_label(node), error.what());
    }
    if (!target_.checks) return;
    for (Check& check : std::span(*target_.checks).subspan(earlier_checks))
      check.complaint = fmt::format("{}: {}", node_label(node), check.complaint);
  }

  /// An initializer is decoded whenever it is read, so that the large ones are not all held.
  [[nodiscard]] Value value_named(const std::string& name) const {
    if (const auto found = values_.find(name); found != values_.end()) return found->second;
    const auto stored = file_.initializers.find(name);
    if (stored == file_.initializers.end()) fail("'{}' is an output that is not supported", name);
    Value value(stored->second);
    value.name = name;
    return value;
  }

 private:
  Values translate(const Node& node) {
    const Rule& rule = every_rule().at(node.op);
    for (const auto& [key, value] : node.attributes) {
      if (std::ranges::count(rule.attributes, key) == 0)
        fail("its attribute '{}' is not supported", key);
    }
    Values inputs;
    for (const std::string& name : node.inputs) {
      inputs.push_back(name.empty() ? Value() : value_named(name));
      allowance_.charge(inputs.back());
    }
    const std::string layer = layer_of(node, inputs, layer_);
    const Step step(node, std::move(inputs), file_.opset, target_);
    const LayerScope scope(layer);
    require_exact_operands(step);
    Values results = rule.translate(step);
    if (Trace* trace = Trace::current()) allowance_.check_traced(trace->graph());
    for (Value& result : results) {
      allowance_.charge(result);
      if (!result.is_known()) {
        const ElementType type =
            result.type == ElementType::undefined ? step.input().type : result.type;
        Value typed(result.computed().to(target_.dtype_for(type)), type);
        typed.unrounded = result.unrounded;
        result = typed;
        layer_ = layer;
      }
      result = with_overflow(step, result);
    }
    return results;
  }

  void keep(const Node& node, Values results) {
    for (size_t i = 0; i < std::min(results.size(), node.outputs.size()); ++i) {
      if (results[i].name.empty()) results[i].name = node.outputs[i];
      values_.try_emplace(node.outputs[i], std::move(results[i]));
    }
  }

  const File& file_;
  const Target& target_;
  Allowance allowance_;
  NamedValues values_;
  std::string layer_;
};

}  // namespace

bool is_supported(const Node& node) {
  return node.domain.empty() && every_rule().contains(node.op);
}

void require_supported(const File& file) {
  const std::vector<std::string> inputs = names_of(file.inputs);
  require_rules(nodes_between(file, {inputs.begin(), inputs.end()}, names_of(file.outputs)));
}

Values interpret(const File& file, NamedValues given, const std::vector<std::string>& wanted,
                 const Target& target) {
  std::set<std::string> names;
  for (const auto& [name, value] : given) names.insert(name);
  const std::vector<const Node*> nodes = nodes_between(file, names, wanted);
  require_rules(nodes);
  Interpreter interpreter(file, std::move(given), target);
  for (const Node* node : nodes) interpreter.run(*node);
  Values results;
  for (const std::string& name : wanted) results.push_back(interpreter.value_named(name));
  return results;
}

}  // namespace convoy::detail::onnx::importing
