#include "cuda/products/separate_epilogue.hpp"

#include <algorithm>
#include <numeric>

#include "base/errors.hpp"
#include "ops/batch_norm.hpp"
#include "ops/chain.hpp"
#include "ops/product.hpp"

namespace convoy::detail::cuda {
namespace {

/// A product's epilogue as a node of its own.
struct SeparateEpilogue {
  Op op;
  /// Positions among the product's operands, then its results, and last a tensor in the workspace.
  std::vector<size_t> inputs, outputs;
  size_t core;
};

SeparateEpilogue separate_chain(const KernelRequest& request) {
  const Product& product = *request.op.as<Product>();
  const size_t y = request.inputs.size();
  if (product.gives_moments) return {ChannelMoments{}, {y}, {y + 1}, y};
  if (product.gives_sums) return {ChainSums{{.shape = request.inputs[0].shape}}, {0}, {y + 1}, y};
  const Chain chain{.map = product.adds_bias ? Chain::Map::bias : Chain::Map::none,
                    .activation = product.rectifies || product.masks ? Chain::Activation::relu
                                                                     : Chain::Activation::none,
                    .shape = request.outputs[0].shape};
  std::vector<size_t> inputs{y};
  if (product.reads_like_result()) inputs.push_back(Product::like_result);
  if (product.adds_bias) inputs.push_back(product.bias_position());
  if (product.masks) return {ChainInputGrad{chain}, inputs, {y}, y};
  return {ChainForward{chain, false, product.adds_residual}, inputs, {y}, y};
}

/// The core writes into a result that is the core's own; or into one that the program overwrites;
/// or else into the workspace.
SeparateEpilogue separate_program(const KernelRequest& request) {
  Pointwise program = *request.op.as<Product>()->program;
  const size_t first = request.inputs.size();
  std::vector<size_t> inputs(first), outputs(request.outputs.size());
  std::iota(inputs.begin(), inputs.end(), 0);
  std::iota(outputs.begin(), outputs.end(), first);
  const auto could_hold_core = [&](size_t i) {
    const TensorType& type = request.outputs[i];
    return program.results[i].kept.is_full() && type.dtype == DType::bf16 && type.is_native();
  };
  inputs[0] = could_hold_core(0) ? first : first + outputs.size();
  for (size_t i = 0; i < outputs.size() && outputs.size() > 1; ++i) {
    const Instruction& step = program.instructions[program.results[i].value];
    if (step.kind != Instruction::Kind::load || step.index != 0 || !could_hold_core(i)) continue;
    inputs[0] = outputs[i];
    outputs.erase(outputs.begin() + static_cast<ptrdiff_t>(i));
    program.results.erase(program.results.begin() + static_cast<ptrdiff_t>(i));
    break;
  }
  return {program, inputs, outputs, inputs[0]};
}

}  // namespace

KernelRequest core_alone(const KernelRequest& request) {
  const Product& product = *request.op.as<Product>();
  return {Product::of(product.core),
          {request.inputs[0], request.inputs[1]},
          {product.core_result(request.inputs)},
          request.options};
}

Candidates with_separate_epilogue(Candidates cores, const KernelRequest& request,
                                  const KernelTable& table) {
  const Product& product = *request.op.as<Product>();
  if ((product == Epilogue{} && !product.program) || cores.count == 0) return cores;
  const SeparateEpilogue epilogue =
      product.program ? separate_program(request) : separate_chain(request);
  Types types = request.inputs;
  types.insert(types.end(), request.outputs.begin(), request.outputs.end());
  types.push_back(product.core_result(request.inputs));
  const int64_t held = epilogue.core + 1 == types.size() ? round_up(types.back().bytes(), 256) : 0;
  KernelRequest asked{epilogue.op, {}, {}, request.options};
  for (const size_t i : epilogue.inputs) asked.inputs.push_back(types[i]);
  for (const size_t i : epilogue.outputs) asked.outputs.push_back(types[i]);

  cores.at = [core_at = std::move(cores.at), epilogue, held, second = table.make(asked, "CUDA"),
              operands = request.inputs.size(), results = request.outputs.size()](int rank) {
    std::optional<Kernel> kernel = core_at(rank);
    if (!kernel) return kernel;
    kernel->name += fmt::format(", then {}", epilogue.op.name());
    kernel->workspace_bytes = held + std::max(kernel->workspace_bytes, second.workspace_bytes);
    kernel->run = [=, first = std::move(kernel->run)](const Launch& launch) {
      std::vector<void*> all(launch.inputs, launch.inputs + operands), inputs, outputs;
      all.insert(all.end(), launch.outputs, launch.outputs + results);
      all.push_back(launch.workspace);
      for (const size_t i : epilogue.inputs) inputs.push_back(all[i]);
      for (const size_t i : epilogue.outputs) outputs.push_back(all[i]);
      void* workspace = static_cast<std::byte*>(launch.workspace) + held;
      first({launch.inputs, &all[epilogue.core], workspace, launch.stream, launch.fault});
      second.run({inputs.data(), outputs.data(), workspace, launch.stream, launch.fault});
    };
    return kernel;
  };
  return cores;
}

}  // namespace convoy::detail::cuda
