// Runs a pointwise program as a kernel that is compiled for it.
#include <bit>

#include "cuda/jit/compiled_kernels.hpp"
#include "cuda/jit/partial_sums.hpp"
#include "cuda/kernels.hpp"
#include "cuda/pointwise/sizes.hpp"
#include "cuda/pointwise/source.hpp"

namespace convoy::detail::cuda {
namespace {

/// How the work is shared out. It follows from the program alone, and so do the sums' roundings.
class Sharing {
 public:
  ProgramSizes sizes;
  dim3 threads;
  /// The pixels that a thread fetches at a time.
  int depth;

  explicit Sharing(const Pointwise& program)
      : packs_(program.channels / pack_width_for(program.channels)),
        sums_(std::ranges::count_if(program.results, &Pointwise::Result::is_sum)),
        is_small_(program.samples * program.pixels * packs_ < 2 * blocks_in_wave * block) {
    const auto is_stream = [](const Instruction& step) {
      return step.kind == Instruction::Kind::load && step.varies.is_full();
    };
    depth =
        std::ranges::count_if(program.instructions, is_stream) > 2 || program.sums_rows() ? 2 : 4;
    if (pack_width_for(program.channels) <= 2) depth *= 2;
    // Little work is done soonest by many threads.
    if (is_small_ && sums_ == 0) depth = 1;
    const int64_t lanes = lanes_for(program);
    const int64_t tiles = ceil_div(packs_, lanes);
    threads = dim3(lanes, block / lanes);

    // Each block leaves a row of sums, so those are few. Otherwise short blocks end together.
    const int64_t waves = sums_ == 0 ? 8 : (program.samples == 1 ? 1 : 4);
    const int64_t most = std::max<int64_t>(waves * blocks_in_wave / (tiles * program.samples), 1);
    const int64_t rounds = ceil_div(program.pixels, int64_t{threads.y} * depth);
    const int64_t parts =
        sums_ > 0 && rounds <= few_rounds ? 1 : ceil_div(rounds, ceil_div(rounds, most));
    sizes = {static_cast<int>(program.samples),
             static_cast<int>(program.pixels),
             static_cast<int>(program.channels),
             static_cast<int>(tiles),
             static_cast<int>(parts),
             sums_ == std::ssize(program.results) ? 1 : 0};
  }

  [[nodiscard]] int64_t table_floats() const {
    return int64_t{sizes.samples} * sizes.parts * sizes.channels;
  }
  [[nodiscard]] int64_t workspace_bytes() const {
    return sums_ * table_floats() * int64_t{sizeof(float)};
  }

  /// What is left to add up once the blocks have ended, but for the addresses.
  [[nodiscard]] std::optional<PartialSums> partial_sums(const Pointwise::Result& result) const {
    const int groups = result.kept.samples ? sizes.samples : 1;
    const int columns = result.kept.channels ? sizes.channels : 1;
    const int64_t rows = table_floats() / groups / columns;
    if (!result.is_sum() || rows == 1) return std::nullopt;
    return PartialSums{
        .dtype = result.type.dtype, .groups = groups, .rows = rows, .columns = columns};
  }

 private:
  static constexpr int64_t block = 256, blocks_in_wave = 264;
  /// So many take less time than a second launch.
  static constexpr int64_t few_rounds = 4;

  /// The packs of channels that a block takes.
  [[nodiscard]] int64_t lanes_for(const Pointwise& program) const {
    if (program.sums_rows())
      return packs_ <= 32 ? static_cast<int64_t>(std::bit_ceil<uint64_t>(packs_))
                          : round_up(packs_, 32);
    const auto ending_in = [&](int64_t rounds) {
      return block / ceil_div(program.pixels, rounds * depth);
    };
    int64_t most = std::max<int64_t>(ending_in(is_small_ ? 1 : few_rounds),
                                     128 / pack_width_for(program.channels));
    // A block that has all the pixels of its channels ends their sums itself.
    if (is_small_ && sums_ > 0 && ending_in(few_rounds) > 0)
      most = std::max<int64_t>(ending_in(1), 1);
    return ceil_div(packs_, ceil_div(packs_, most));
  }

  int64_t packs_, sums_;
  bool is_small_;
};

struct ProgramKernel {
  size_t operands;
  Sharing sharing;
  /// For each result.
  std::vector<std::optional<PartialSums>> partial;
  std::vector<double> numbers;
  CompiledKernel code;

  void operator()(const Launch& launch) const {
    const ProgramSizes& sizes = sharing.sizes;
    const auto words = bits_as<std::array<uint64_t, sizeof(ProgramSizes) / 8>>(sizes);
    std::vector<uint64_t> argument(words.begin(), words.end());
    for (size_t i = 0; i < operands; ++i) argument.push_back(bits_as<uint64_t>(launch.inputs[i]));
    std::vector<PartialSums> unfinished;
    auto* table = static_cast<float*>(launch.workspace);
    for (size_t i = 0; i < partial.size(); ++i) {
      argument.push_back(bits_as<uint64_t>(partial[i] ? table : launch.outputs[i]));
      if (!partial[i]) continue;
      PartialSums& sums = unfinished.emplace_back(*partial[i]);
      sums.table = std::exchange(table, table + sharing.table_floats());
      sums.totals = launch.outputs[i];
    }
    for (const double number : numbers) argument.push_back(bits_as<uint64_t>(number));
    code.launch(sizes.samples * sizes.parts * sizes.tiles, sharing.threads, launch,
                argument.data());
    add_up(unfinished, launch);
  }
};

}  // namespace

void add_pointwise_kernel(KernelTable& table, CompiledKernels& compiled) {
  table.add_fast(Pointwise::name, [&compiled](const KernelRequest& request) {
    const Pointwise& program = *request.op.as<Pointwise>();
    const Sharing sharing(program);
    std::vector<std::optional<PartialSums>> partial;
    Types written;
    for (const Pointwise::Result& result : program.results) {
      partial.push_back(sharing.partial_sums(result));
      written.push_back(partial.back() ? result.type.with_dtype(DType::f32) : result.type);
    }
    const ProgramSource source = source_of(program, request.inputs, written, sharing.depth);
    return Kernel{"compiled", sharing.workspace_bytes(),
                  ProgramKernel{request.inputs.size(), sharing, partial, source.numbers,
                                compiled.get(source)},
                  program.reusable()};
  });
}

}  // namespace convoy::detail::cuda
