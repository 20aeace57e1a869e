// Runs a pointwise program as a kernel that is compiled for it.
#include <cuda.h>
#include <dlfcn.h>

#include <bit>
#include <future>
#include <mutex>

#include "base/errors.hpp"
#include "cuda/kernels.hpp"
#include "cuda/pointwise/compiler.hpp"
#include "cuda/pointwise/partial_sums.hpp"
#include "cuda/pointwise/sizes.hpp"
#include "cuda/runtime.hpp"

namespace convoy::detail::cuda {
namespace {

/// The runtime has its own forms of these calls only from CUDA 12.8 on.
template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  const auto function = reinterpret_cast<Function*>(dlsym(driver, name));
  const CUresult status = function ? function(arguments...) : CUDA_ERROR_NOT_SUPPORTED;
  check(static_cast<cudaError_t>(status), "running a compiled program");
}
#define CALL_DRIVER(name, ...) call_driver<decltype(name)>(#name, __VA_ARGS__)

/// It compiles on a thread of its own, while the rest of the plan is made.
class CompiledProgram {
 public:
  CompiledProgram(const ProgramSource& source, int capability)
      : code_(std::async(std::launch::async, compile, source, capability)),
        overlaps_(capability >= 90) {}

  void launch(dim3 threads, unsigned blocks, cudaStream_t stream, void* argument) {
    const CUkernel kernel = loaded();
    CUlaunchAttribute overlap{};
    overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    overlap.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig configuration{blocks, 1, 1,      threads.x, threads.y,
                                       1,      0, stream, &overlap,  overlaps_ ? 1U : 0U};
    CALL_DRIVER(cuLaunchKernelEx, &configuration, reinterpret_cast<CUfunction>(kernel), &argument,
                nullptr);
  }

  void wait() const { code_.wait(); }

 private:
  CUkernel loaded() {
    const std::scoped_lock lock(mutex_);
    if (kernel_) return kernel_;
    CUlibrary library = nullptr;
    CALL_DRIVER(cuLibraryLoadData, &library, code_.get().data(), nullptr, nullptr, 0U, nullptr,
                nullptr, 0U);
    CALL_DRIVER(cuLibraryGetKernel, &kernel_, library, "pointwise");
    return kernel_;
  }

  std::shared_future<std::string> code_;
  bool overlaps_;
  std::mutex mutex_;
  CUkernel kernel_ = nullptr;
};

#undef CALL_DRIVER

/// How the work is shared out. It follows from the program alone, and so do the sums' roundings.
struct Sharing {
  ProgramSizes sizes;
  dim3 threads;
  int depth;

  explicit Sharing(const Pointwise& program) {
    constexpr int64_t block = 256, usual_lanes = 16, blocks_in_wave = 264;
    const int64_t packs = program.channels / pack_width_for(program.channels);
    const int64_t streams =
        std::ranges::count_if(program.instructions, [](const Instruction& step) {
          return step.kind == Instruction::Kind::load && step.varies.is_full();
        });
    // Little work is done soonest by many threads.
    const bool is_small = program.samples * program.pixels * packs < 2 * blocks_in_wave * block;
    depth = is_small ? 1 : (streams > 2 || program.sums_rows() ? 2 : 4);

    int64_t tiles = 1;
    int64_t lanes =
        packs <= 32 ? static_cast<int64_t>(std::bit_ceil<uint64_t>(packs)) : round_up(packs, 32);
    if (!program.sums_rows()) {
      tiles = ceil_div(packs, std::max(block / ceil_div(program.pixels, depth), usual_lanes));
      lanes = ceil_div(packs, tiles);
    }
    const int64_t rows = block / lanes;
    const auto count_results = [&](const auto& test) {
      return std::ranges::count_if(program.results, test);
    };
    const int64_t sums = count_results(&Pointwise::Result::is_sum);
    // Each block leaves a row of sums, so those are few. Otherwise short blocks end together.
    const int64_t waves = sums == 0 ? 8 : (program.samples == 1 ? 1 : 4);
    const int64_t rounds = ceil_div(program.pixels, rows * depth);
    const int64_t most = std::max<int64_t>(waves * blocks_in_wave / (tiles * program.samples), 1);
    const int64_t parts = sums > 0 && rounds <= 4 ? 1 : ceil_div(rounds, ceil_div(rounds, most));
    threads = dim3(lanes, rows);
    sizes = {static_cast<int>(program.samples),
             static_cast<int>(program.pixels),
             static_cast<int>(program.channels),
             static_cast<int>(tiles),
             static_cast<int>(parts),
             sums == std::ssize(program.results) ? 1 : 0};
  }

  [[nodiscard]] int64_t table_floats() const {
    return int64_t{sizes.samples} * sizes.parts * sizes.channels;
  }

  /// What is left to add up once the blocks have ended, but for the addresses.
  [[nodiscard]] PartialSums partial_sums(const Pointwise::Result& result) const {
    const int groups = result.kept.samples ? sizes.samples : 1;
    const int columns = result.kept.channels ? sizes.channels : 1;
    return {.groups = groups, .rows = table_floats() / groups / columns, .columns = columns};
  }
};

class ProgramKernel {
 public:
  ProgramKernel(const KernelRequest& request, const Sharing& sharing, std::vector<double> numbers,
                const std::shared_ptr<CompiledProgram>& code)
      : operands_(request.inputs.size()),
        results_(request.op.as<Pointwise>()->results),
        sharing_(sharing),
        numbers_(std::move(numbers)),
        // No compiler may still be running when the process ends.
        code_(code.get(), [code](CompiledProgram*) { code->wait(); }) {}

  void operator()(const Launch& launch) const {
    const auto sizes = bits_as<std::array<uint64_t, sizeof(ProgramSizes) / 8>>(sharing_.sizes);
    std::vector<uint64_t> argument(sizes.begin(), sizes.end());
    for (size_t i = 0; i < operands_; ++i) argument.push_back(bits_as<uint64_t>(launch.inputs[i]));
    std::vector<PartialSums> unfinished;
    auto* table = static_cast<float*>(launch.workspace);
    for (size_t i = 0; i < results_.size(); ++i) {
      PartialSums sums = sharing_.partial_sums(results_[i]);
      const bool needs_table = results_[i].is_sum() && sums.rows > 1;
      argument.push_back(bits_as<uint64_t>(needs_table ? table : launch.outputs[i]));
      if (!needs_table) continue;
      sums.table = std::exchange(table, table + sharing_.table_floats());
      sums.totals = static_cast<float*>(launch.outputs[i]);
      unfinished.push_back(sums);
    }
    for (const double number : numbers_) argument.push_back(bits_as<uint64_t>(number));
    const ProgramSizes& all = sharing_.sizes;
    code_->launch(sharing_.threads, all.samples * all.parts * all.tiles, stream_of(launch),
                  argument.data());
    add_up(unfinished, launch);
  }

 private:
  size_t operands_;
  std::vector<Pointwise::Result> results_;
  Sharing sharing_;
  std::vector<double> numbers_;
  std::shared_ptr<CompiledProgram> code_;
};

/// The programs that have been compiled, by their text. They stay loaded.
struct Programs {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<CompiledProgram>> by_text;
};

}  // namespace

void add_pointwise_kernel(KernelTable& table, int capability) {
  const auto programs = std::make_shared<Programs>();
  table.add_fast(Pointwise::name, [=](const KernelRequest& request) {
    const Pointwise& program = *request.op.as<Pointwise>();
    const Sharing sharing(program);
    const ProgramSource source = source_of(program, request.inputs, sharing.depth);
    const std::scoped_lock lock(programs->mutex);
    std::shared_ptr<CompiledProgram>& code = programs->by_text[source.text];
    if (!code) code = std::make_shared<CompiledProgram>(source, capability);
    const int64_t sums = std::ranges::count_if(program.results, &Pointwise::Result::is_sum);
    return Kernel{"compiled", sums * sharing.table_floats() * int64_t{sizeof(float)},
                  ProgramKernel(request, sharing, source.numbers, code), program.reusable()};
  });
}

}  // namespace convoy::detail::cuda
