#include "model/onnx/run_graph.hpp"

#include <atomic>

#include "model/onnx/elements.hpp"
#include "model/onnx/export_builder.hpp"
#include "model/onnx/formulas.hpp"
#include "model/onnx/graph_ports.hpp"
#include "model/onnx/interpreter.hpp"
#include "plan/inference.hpp"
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
      key += port.name + to_string(array.shape) + array.bytes;
      bound[port.name] = Value(array);
      bound[port.name].type = port.type;
    }
    const auto compile = [&] {
      const auto body = [this, bound](const Tensors& x) { return outputs_of(bound, x); };
      return std::make_shared<Body>(compile_inference(body, bfloat16_));
    };
    return (*compiled_.find_or_make(key, compile))(arguments);
  }

  /// The arguments are the inputs that are not given yet.
  [[nodiscard]] Tensors outputs_of(NamedValues given, const Tensors& arguments) const {
    for (auto argument = arguments.begin(); const Port& port : file_.inputs) {
      if (!given.contains(port.name))
        given[port.name] = {computable(*argument++, port, target_), port.type};
    }
    Tensors results;
    for (const Value& result : interpret(file_, given, names_of(file_.outputs), target_)) {
      const Tensor y = target_.result_of(result);
      results.push_back(result.type == ElementType::boolean ? y.to(DType::u8) : y);
    }
    return results;
  }

  File file_;
  Target target_;
  bool bfloat16_;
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
  const auto graph = std::make_shared<RunnableGraph>(std::move(file), device, bfloat16);
  return [graph](const Tensors& inputs) { return (*graph)(inputs); };
}

}  // namespace convoy::detail::onnx
