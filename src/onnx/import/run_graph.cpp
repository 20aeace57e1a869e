#include "onnx/import/import.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "base/errors.hpp"
#include "nn/analysis/sample_mixing.hpp"
#include "onnx/elements.hpp"
#include "onnx/export/builder.hpp"
#include "onnx/import/formulas.hpp"
#include "onnx/import/graph.hpp"
#include "onnx/import/interpreter.hpp"
#include "onnx/import/rules.hpp"
#include "plan/passes.hpp"
#include "plan/program.hpp"
#include "plan/recent_cache.hpp"

namespace convoy::detail::onnx {
namespace importing {
namespace {

/// Whether an input may hold sizes, axes, scales or switches.
bool may_be_setting(const Port& port, const Tensor& input) {
  return input.rank() <= 1 || (is_integer(port.type) && element_bytes(port.type) >= 4);
}

/// In the type that it is computed in.
Tensor computable(const Tensor& input, const Port& port, const Target& target) {
  const Tensor x = input.to(target.dtype_for(port.type));
  return port.type == ElementType::boolean ? truth_of(x) : x;
}

/// Names the port in the complaints that `require` makes, at once or in its checks.
void check_port(const Port& port, std::vector<Check>& checks, const auto& require) {
  const size_t earlier = checks.size();
  try {
    require();
  } catch (const Error& error) {
    fail("'{}': {}", port.name, error.what());
  }
  if (checks.size() > earlier)
    checks.back().complaint = fmt::format("'{}': {}", port.name, checks.back().complaint);
}

/// Gives each complaint a number, which a plan can give as a result.
class Complaints {
 public:
  /// For each check, 0 or the number of its complaint.
  Tensor numbers_of(const std::vector<Check>& checks) {
    const std::scoped_lock lock(mutex_);
    Tensors numbers;
    for (const auto& [faults, complaint] : checks) {
      const size_t place = std::ranges::find(texts_, complaint) - texts_.begin();
      if (place == texts_.size()) texts_.push_back(complaint);
      numbers.push_back(reshape(truth_of(sum(faults)), {1}) * static_cast<double>(place + 1));
    }
    return concat(numbers, 0);
  }

  void raise_first(const Tensor& numbers) {
    for (const double number : numbers.to_values<double>()) {
      if (number == 0) continue;
      const std::scoped_lock lock(mutex_);
      fail("{}", texts_.at(static_cast<size_t>(number) - 1));
    }
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> texts_;
};

class RunnableGraph {
 public:
  RunnableGraph(File file, Device device, bool bfloat16)
      : file_(std::move(file)), target_{device}, bfloat16_(bfloat16) {}

  Tensors operator()(const Tensors& inputs) {
    require_fit(file_, inputs);
    if (!needs_settings_) {
      try {
        return run(inputs, false);
      } catch (const LateSetting&) {
        needs_settings_ = true;
      }
    }
    return run(inputs, true);
  }

 private:
  Tensors run(const Tensors& inputs, bool binds_settings) {
    NamedValues bound;
    std::string key;
    Tensors arguments;
    for (size_t i = 0; const Port& port : file_.inputs) {
      const Tensor& input = inputs[i++];
      if (!binds_settings || !may_be_setting(port, input)) {
        arguments.push_back(input.to(target_.device));
        continue;
      }
      const Array array = GraphBuilder::array_of(computable(input, port, target_));
      key += port.name + to_string(array.shape) + std::string(array.bytes.view());
      bound[port.name] = Value(array);
      bound[port.name].numbers();  // decoded now, since threads share it
      bound[port.name].type = port.type;
    }
    const auto compile = [&] {
      const auto body = [this, bound](const Tensors& x) {
        require_batch_fits(bound, x);
        return checked_outputs_of(bound, x);
      };
      return std::make_shared<Body>(compile_inference(body, bfloat16_));
    };
    Tensors results = (*compiled_.find_or_make(key, compile))(arguments);
    if (results.size() > file_.outputs.size()) {
      complaints_.raise_first(results.back());
      results.pop_back();
    }
    return results;
  }

  /// The arguments are the inputs that are not given yet.
  [[nodiscard]] Tensors outputs_of(NamedValues given, const Tensors& arguments,
                                   std::vector<Check>& checks) const {
    Target target = target_;
    target.checks = &checks;
    for (auto argument = arguments.begin(); const Port& port : file_.inputs) {
      bool may_overflow = is_integer(port.type) && port.type != ElementType::i64;
      if (!given.contains(port.name)) {
        may_overflow &= port.type != ElementType::u8 || argument->dtype() != DType::u8;
        given[port.name] = {computable(*argument++, port, target), port.type};
      }
      if (may_overflow)
        check_port(port, checks, [&] { require_within(target, given[port.name], port.type); });
    }
    Tensors results;
    for (const Value& result : interpret(file_, given, names_of(file_.outputs), target)) {
      check_port(file_.outputs[results.size()], checks, [&] { require_exact(target, result); });
      const Tensor y = target.result_of(result);
      results.push_back(result.type == ElementType::boolean ? y.to(DType::u8) : y);
    }
    return results;
  }

  /// If there are checks, their numbers follow the outputs.
  Tensors checked_outputs_of(const NamedValues& given, const Tensors& arguments) {
    std::vector<Check> checks;
    Tensors results = outputs_of(given, arguments, checks);
    if (!checks.empty()) results.push_back(complaints_.numbers_of(checks));
    return results;
  }

  /// Another batch than the file declares is taken only if its samples stay apart.
  void require_batch_fits(const NamedValues& given, const Tensors& arguments) const {
    Trace trace(Trace::Purpose::store);
    Tensors declared;
    ValueIds batched;
    const Port* first = nullptr;
    for (auto argument = arguments.begin(); const Port& port : file_.inputs) {
      if (given.contains(port.name)) continue;
      const Tensor& x = *argument++;
      TensorType type = type_of(x);
      if (type.rank() > 0) type.shape.front() = declared_batch(port).value_or(x.dim(0));
      declared.push_back(trace.add_argument(type, target_.device));
      if (type.shape == x.shape()) continue;
      batched.push_back(static_cast<ValueId>(declared.size()) - 1);
      if (!first) first = &port;
    }
    if (!first) return;
    std::vector<Check> unheeded;
    for (const Tensor& y : outputs_of(given, declared, unheeded))
      trace.graph().add_output(trace.value_of(y));
    const Graph graph = remove_dead_nodes(trace.graph());
    for (ValueId& input : batched) input = graph.inputs().at(input);
    if (keeps_samples_apart(graph, batched)) return;
    fail<ShapeError>(
        "the graph's input '{}' is declared for a batch of {}, and in any other its samples could "
        "mix; run that many at a time",
        first->name, graph.type(batched.front()).dim(0));
  }

  File file_;
  Target target_;
  bool bfloat16_;
  Complaints complaints_;
  std::atomic<bool> needs_settings_ = false;
  /// By the values that were bound. Few are kept, since each has its own copy of the weights.
  RecentCache<const Body> compiled_{2};
};

}  // namespace
}  // namespace importing

Body compile_graph(File file, Device device, bool bfloat16) {
  using namespace importing;
  require_supported(file);
  require_runnable_types(file);
  free_unread_shapes(file);
  // The graph is translated anew for each size of input, long after the file was read.
  for (auto& [name, array] : file.initializers)
    std::exchange(array.bytes, std::string(array.bytes.view())).page_out();
  const auto graph = std::make_shared<RunnableGraph>(std::move(file), device, bfloat16);
  return [graph](const Tensors& inputs) { return (*graph)(inputs); };
}

}  // namespace convoy::detail::onnx
