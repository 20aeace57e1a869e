#include "cpu/threads.hpp"

#include <omp.h>

#include <atomic>
#include <cstdlib>

#include "convoy/device.hpp"
#include "graph/backend.hpp"
#include "graph/errors.hpp"

namespace convoy {
namespace detail::cpu {
namespace {

/// Zero leaves the choice to OpenMP.
constinit std::atomic<int> chosen_threads = 0;

}  // namespace

void apply_thread_count() {
  const int chosen = chosen_threads;
  if (chosen > 0 && chosen != omp_get_max_threads()) omp_set_num_threads(chosen);
}

int thread_count() {
  apply_thread_count();
  return omp_get_max_threads();
}

void run_in_parallel(int64_t count, int64_t cost, const void* body,
                     void (*call)(const void*, int64_t, int64_t)) {
  constexpr int64_t worth_threads = 1 << 14;
  if (count < 2 || count * cost < worth_threads || thread_count() == 1) {
    if (count > 0) call(body, 0, count);
    return;
  }
#pragma omp parallel
  {
    const int64_t thread = omp_get_thread_num();
    const int64_t threads = omp_get_num_threads();
    const int64_t begin = count * thread / threads;
    const int64_t end = count * (thread + 1) / threads;
    if (begin < end) call(body, begin, end);
  }
}

#ifdef __x86_64__
bool has_avx2() {
  static const bool found = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  return found;
}
#endif

}  // namespace detail::cpu

int detail::host_threads() { return cpu::thread_count(); }

void detail::suggest_host_threads(int count) {
  if (cpu::chosen_threads == 0 && !std::getenv("OMP_NUM_THREADS")) cpu::chosen_threads = count;
}

void set_threads(int count) {
  constexpr int most = 1024;
  if (count < 1 || count > most) {
    detail::fail<UsageError>("the number of threads must be from 1 to {}, not {}", most, count);
  }
  detail::cpu::chosen_threads = count;
}

}  // namespace convoy
