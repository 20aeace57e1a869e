#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <cstring>

#include "cpu/kernels.hpp"
#include "cpu/threads.hpp"
#include "graph/errors.hpp"

namespace convoy::detail {
namespace cpu {

KernelTable make_kernel_table() {
  KernelTable table;
  add_all_plain_kernels(table);
  add_chain_kernels(table);
  add_moments_kernel(table);
#ifdef CONVOY_WITH_ONEDNN
  add_onednn_kernels(table);
#endif
  return table;
}

namespace {

class CpuBackend final : public Backend {
 public:
  [[nodiscard]] std::string description() const override {
    return fmt::format("{} thread{}", thread_count(), thread_count() == 1 ? "" : "s");
  }

  std::shared_ptr<void> allocate(int64_t bytes) override {
    constexpr int64_t cache_line = 64;
    void* memory = std::aligned_alloc(cache_line, ceil_div(bytes + 1, cache_line) * cache_line);
    if (!memory) fail("the CPU has no room for {} MiB", bytes >> 20);
    return {memory, std::free};
  }
  std::shared_ptr<void> allocate_pinned(int64_t bytes) override { return allocate(bytes); }
  [[nodiscard]] int64_t memory_bytes() const override {
    return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  }
  void upload(void* to, const void* from, int64_t bytes) override { copy(to, from, bytes); }
  void download(void* to, const void* from, int64_t bytes) override { copy(to, from, bytes); }
  void copy(void* to, const void* from, int64_t bytes) override {
    if (bytes > 0) std::memmove(to, from, bytes);
  }
  void synchronize() override {}

  [[nodiscard]] Fusions fusions() const override { return {.channel_chains = true}; }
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
    const auto start = std::chrono::steady_clock::now();
    work(nullptr);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

 private:
  KernelTable kernels_ = make_kernel_table();
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Backend> make_cpu_backend() { return std::make_unique<cpu::CpuBackend>(); }

}  // namespace convoy::detail
