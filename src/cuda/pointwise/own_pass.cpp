// Plans the pass of a program that runs alone.
#include <bit>

#include "base/errors.hpp"
#include "cuda/kernels.hpp"
#include "cuda/pointwise/compiled_program.hpp"
#include "cuda/pointwise/sizes.hpp"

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
    depth = count_streams(program) > 2 || program.sums_rows() ? 2 : 4;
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
    const int64_t parts = sums_ > 0 && rounds <= few_rounds ? 1 : even_share(rounds, most);
    sizes = {static_cast<int>(program.samples),
             static_cast<int>(program.pixels),
             static_cast<int>(program.channels),
             static_cast<int>(tiles),
             static_cast<int>(parts),
             sums_ == std::ssize(program.results) ? 1 : 0};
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
    return even_share(packs_, most);
  }

  int64_t packs_, sums_;
  bool is_small_;
};

}  // namespace

void add_pointwise_kernel(KernelTable& table, CompiledKernels& compiled) {
  table.add_fast(Pointwise::name, [&compiled](const KernelRequest& request) {
    const Pointwise& program = *request.op.as<Pointwise>();
    const Sharing sharing(program);
    const ProgramSizes& sizes = sharing.sizes;
    const ProgramPass pass{
        fmt::format("#include \"cuda/pointwise/own_pass.cuh\"\nusing Pass = OwnPass<{}, {}>;",
                    pack_width_for(program.channels), sharing.depth),
        fixed_work(sizes),
        {dim3(sizes.samples * sizes.parts * sizes.tiles), sharing.threads},
        sizes.parts};
    return compile_program("compiled", request, pass, compiled);
  });
}

}  // namespace convoy::detail::cuda
