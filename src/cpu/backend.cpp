#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "cpu/kernels.hpp"
#include "cpu/machine.hpp"
#include "cpu/threads.hpp"

namespace convoy::detail {
namespace cpu {

void add_all_kernels(KernelTable& table) {
  add_all_plain_kernels(table);
  add_product_kernels(table);
  add_adaptive_pool_kernels(table);
  add_avg_pool_kernel(table);
  add_chain_forward_kernel(table);
  add_chain_backward_kernels(table);
  add_gather_channels_kernel(table);
  add_group_norm_kernels(table);
  add_median_kernels(table);
  add_moments_kernel(table);
  add_observe_kernel(table);
  add_pad_kernels(table);
  add_pipeline_kernel(table);
  add_pointwise_kernel(table);
  add_reduce_kernels(table);
  add_resample_kernels(table);
  add_response_norm_kernels(table);
  add_softmax_kernels(table);
  add_unpack_kernel(table);
}

namespace {

class CpuBackend final : public Backend {
 public:
  CpuBackend() { add_all_kernels(kernels_); }

  [[nodiscard]] std::string description() const override {
    return fmt::format("{} thread{}, {}", thread_count(), thread_count() == 1 ? "" : "s",
                       name_of(instruction_set_));
  }

  std::shared_ptr<void> allocate(int64_t bytes) override {
    constexpr int64_t cache_line = 64;
    constexpr int64_t huge_page = 2 << 20;
    void* memory = nullptr;
    // The system would promise more than a container may use, and later kill the process.
    constexpr int64_t worth_asking = 256 << 20;
    const bool could_fit = bytes < worth_asking || bytes <= usable_memory();
    if (!could_fit ||
        posix_memalign(&memory, bytes < huge_page ? cache_line : huge_page, bytes + 1) != 0)
      fail<MemoryError>("the CPU has no room for {} MiB", bytes >> 20);
    // Huge pages are several times faster to fault in. A system may ignore the advice.
    if (bytes >= huge_page) madvise(memory, bytes - bytes % huge_page, MADV_HUGEPAGE);
    return {memory, std::free};
  }
  std::shared_ptr<void> allocate_pinned(int64_t bytes) override { return allocate(bytes); }
  [[nodiscard]] int64_t memory_bytes() const override { return usable_memory(); }
  void upload(void* to, const void* from, int64_t bytes) override { copy(to, from, bytes); }
  void download(void* to, const void* from, int64_t bytes) override { copy(to, from, bytes); }
  void copy(void* to, const void* from, int64_t bytes) override {
    if (bytes > 0) std::memmove(to, from, bytes);
  }
  void synchronize() override {}

  [[nodiscard]] Fusions fusions() const override {
    return {.channel_chains = true, .products = DType::f32, .pointwise = DType::f32};
  }
  Kernel make_kernel(const KernelRequest& request) override {
    return kernels_.make(request, "the CPU");
  }
  Stream stream() override { return nullptr; }
  Fault& fault() override {
    thread_local Fault of_caller = Fault::none;
    return of_caller;
  }

  [[nodiscard]] bool gains_from_recording() const override { return false; }
  std::function<void()> record(const Enqueue& work) override {
    return [work] { work(nullptr); };
  }
  double time(const Enqueue& work) override {
    const auto start = Clock::now();
    work(nullptr);
    return seconds_since(start);
  }

 private:
  /// Asked for here, since an error about its setting could not leave a parallel loop.
  InstructionSet instruction_set_ = instruction_set();
  KernelTable kernels_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Backend> make_cpu_backend() { return std::make_unique<cpu::CpuBackend>(); }

}  // namespace convoy::detail
