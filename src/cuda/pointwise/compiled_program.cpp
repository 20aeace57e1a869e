#include "cuda/pointwise/compiled_program.hpp"

#include <algorithm>
#include <utility>

#include "cuda/jit/partial_sums.hpp"
#include "cuda/pointwise/source.hpp"
#include "ops/product.hpp"

namespace convoy::detail::cuda {
namespace {

/// What is left to add up once the blocks have ended, but for the addresses.
std::optional<PartialSums> partial_sums_of(const Pointwise& program,
                                           const Pointwise::Result& result, int parts) {
  const auto groups = static_cast<int>(result.kept.samples ? program.samples : 1);
  const auto columns = static_cast<int>(result.kept.channels ? program.channels : 1);
  const int64_t rows = program.samples * parts * program.channels / groups / columns;
  if (!result.is_sum() || rows == 1) return std::nullopt;
  return PartialSums{
      .dtype = result.type.dtype, .groups = groups, .rows = rows, .columns = columns};
}

struct ProgramKernel {
  WorkOfRun work;
  Grid grid;
  size_t operands;
  /// For each result.
  std::vector<std::optional<PartialSums>> partial;
  int64_t table_floats;
  std::vector<double> numbers;
  CompiledKernel code;

  void operator()(const Launch& launch) const {
    std::vector<uint64_t> argument = work(launch);
    for (size_t i = 0; i < operands; ++i) argument.push_back(bits_as<uint64_t>(launch.inputs[i]));
    std::vector<PartialSums> unfinished;
    auto* table = static_cast<float*>(launch.workspace);
    for (size_t i = 0; i < partial.size(); ++i) {
      argument.push_back(bits_as<uint64_t>(partial[i] ? table : launch.outputs[i]));
      if (!partial[i]) continue;
      PartialSums& sums = unfinished.emplace_back(*partial[i]);
      sums.table = std::exchange(table, table + table_floats);
      sums.totals = launch.outputs[i];
    }
    for (const double number : numbers) argument.push_back(bits_as<uint64_t>(number));
    code.launch(grid, launch, std::move(argument));
    add_up(unfinished, launch);
  }
};

}  // namespace

int64_t count_streams(const Pointwise& program) {
  return std::ranges::count_if(program.instructions, [](const Instruction& step) {
    return step.kind == Instruction::Kind::load && step.varies.is_full() && !step.has_signs;
  });
}

Kernel compile_program(std::string name, const KernelRequest& request, const ProgramPass& pass,
                       CompiledKernels& compiled) {
  const auto* product = request.op.as<Product>();
  const Pointwise program =
      product ? product->epilogue_as_program(request.inputs) : *request.op.as<Pointwise>();
  std::vector<std::optional<PartialSums>> partial(request.outputs.size());
  Types written = request.outputs;
  int64_t tables = 0;
  for (size_t i = 0; i < program.results.size(); ++i) {
    partial[i] = partial_sums_of(program, program.results[i], pass.parts);
    if (!partial[i]) continue;
    written[i].dtype = DType::f32;
    ++tables;
  }
  ProgramSource source =
      source_of(program, request.inputs, written, pass.source, product != nullptr);
  source.shared_bytes = pass.most_shared_bytes;
  std::vector<size_t> reusable = program.reusable();
  if (product) std::erase(reusable, 0);
  const int64_t table_floats = program.samples * pass.parts * program.channels;
  return {std::move(name), tables * table_floats * int64_t{sizeof(float)},
          ProgramKernel{pass.work, pass.grid, request.inputs.size(), partial, table_floats,
                        source.numbers, compiled.get(source)},
          reusable};
}

}  // namespace convoy::detail::cuda
