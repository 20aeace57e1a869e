// Holds fused plans against operators that run one at a time, in float64.
#pragma once

#include <random>

#include "graph/trace.hpp"
#include "ops/batch_norm.hpp"
#include "ops/convert.hpp"
#include "ops/pointwise.hpp"
#include "ops/product.hpp"
#include "ops/registry.hpp"
#include "plan/program.hpp"
#include "support/testing.hpp"

namespace convoy::test {

using namespace detail;

inline Tensor sample_of(const Shape& shape, std::mt19937& random) {
  const auto draw = [&](const Index&) { return static_cast<double>(random() % 511) / 128 - 2; };
  return generate(shape, draw).to_tensor(DType::f64, Device::cpu());
}

/// Batch norm in training, without running statistics.
inline Tensor batch_normalized(const Tensor& z, const Tensor& weight, const Tensor& bias) {
  const Tensors merged = apply_all(MergeMoments{1e-5}, {apply_op(ChannelMoments{}, z), bias, bias});
  return apply_op(BatchNormApply{}, z, merged.front(), weight, bias);
}

class AgainstUnfused : public OnEachDevice {
 protected:
  /// The function's results, and then the gradients of its last.
  std::pair<Tensors, Graph> run(const Body& function, Tensors inputs, const PlanOptions& options) {
    const Device where = options.kernels.plain ? Device::cpu() : device();
    for (Tensor& input : inputs)
      input = options.kernels.plain ? input : input.to(DType::f32).to(where);
    const auto with_gradients = [&](const Tensors& given) {
      Tensors results = function(given);
      std::ranges::copy(grad(results.back(), given), std::back_inserter(results));
      return results;
    };
    const TracedFunction traced = trace_function(with_gradients, inputs);
    const auto plan = std::make_shared<const Plan>(traced.graph, where, options);
    std::ranges::copy(traced.captured, std::back_inserter(inputs));
    for (const Node& node : plan->graph().nodes()) programs_ += node.op.as<Pointwise>() ? 1 : 0;
    return {run_once(plan, inputs), plan->graph()};
  }

  /// Gives the fused graph. Each tensor is compared as a whole, in the Euclidean norm.
  Graph expect_as_unfused(const Body& function, const Tensors& inputs, bool bfloat16 = false) {
    const Tensors expected = run(function, inputs, {.kernels = {.plain = true}}).first;
    const auto [actual, graph] = run(function, inputs, {.bfloat16 = bfloat16});
    const auto norm = [](const Tensor& x) { return std::sqrt(sum_squares(x).item()); };
    for (size_t i = 0; i < actual.size(); ++i) {
      const double error = norm(actual[i].to(Device::cpu()).to(DType::f64) - expected[i]);
      EXPECT_LE(error,
                (bfloat16 ? 3e-2 : 1e-4) * norm(expected[i]) + 1e-6 * std::sqrt(actual[i].size()))
          << "result " << i << " of\n"
          << to_string(graph);
    }
    return graph;
  }

  /// In float32 and, on a GPU, in bfloat16. Gives the last of those graphs.
  Graph expect_block(const std::function<Tensor(const Tensors&)>& block,
                     const std::vector<Shape>& shapes) {
    std::mt19937 random(1);
    Tensors inputs;
    for (const Shape& shape : shapes) inputs.push_back(sample_of(shape, random));
    const auto function = [&](const Tensors& x) { return Tensors{mean(square(block(x)))}; };
    const Graph graph = expect_as_unfused(function, inputs);
    return device() == Device::cpu() ? graph : expect_as_unfused(function, inputs, true);
  }

  /// How many tensors of this size are written, other than by products.
  static int64_t count_written(const Graph& graph, int64_t size) {
    int64_t count = 0;
    for (const Node& node : graph.nodes()) {
      if (is_among(node.op, Join<ProductCores, OpList<Product, Alias, NarrowAll>>{})) continue;
      // The gradient of the input is widened for the caller.
      if (node.op.as<Convert>() && std::ranges::count(graph.outputs(), node.outputs[0]) > 0)
        continue;
      for (const ValueId output : node.outputs) count += graph.type(output).size() == size ? 1 : 0;
    }
    return count;
  }

  int programs_ = 0;
};

}  // namespace convoy::test
