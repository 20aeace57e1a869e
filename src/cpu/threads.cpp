#include "cpu/threads.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <vector>

#include "base/errors.hpp"
#include "convoy/device.hpp"
#include "cpu/machine.hpp"
#include "cpu/team.hpp"
#include "graph/host_threads.hpp"
#include "graph/tensor_type.hpp"

namespace convoy {
namespace detail::cpu {
namespace {

constexpr int most_threads = 1024;

/// Zero leaves the choice to OpenMP, within the quota.
constinit std::atomic<int> chosen_threads = 0;

/// OpenMP's own default knows of affinity, but not of a container's quota.
int most_by_default() {
  static const int most =
      std::getenv("OMP_NUM_THREADS") ? most_threads : cores_in_quota().value_or(most_threads);
  return most;
}

}  // namespace

void apply_thread_count() {
  const int chosen = chosen_threads;
  const int current = omp_get_max_threads();
  int wanted = chosen > 0 ? chosen : std::min(current, most_by_default());
  if (may_have_lost_threads()) wanted = 1;
  if (wanted != current) omp_set_num_threads(wanted);
}

int thread_count() {
  apply_thread_count();
  return omp_get_max_threads();
}

int64_t pieces_for(int64_t count, int64_t cost) {
  constexpr int64_t worth_threads = 1 << 14;
  constexpr int64_t worth_a_piece = 1 << 15;
  constexpr int64_t most_each = 8;
  const int64_t threads = count * cost < worth_threads ? 1 : thread_count();
  if (threads == 1) return std::min<int64_t>(count, 1);
  return std::min(
      count, threads * std::clamp<int64_t>(count * cost / (threads * worth_a_piece), 1, most_each));
}

void run_tasks(int64_t workers, int64_t tasks, const void* body, TaskRunner run) {
  workers = std::min(workers, tasks);
  if (workers > 1) workers = std::min<int64_t>(workers, thread_count());
  if (workers <= 1) {
    for (int64_t task = 0; task < tasks; ++task) run(body, 0, task);
    return;
  }
  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };
  std::vector<Share> shares(workers);
  for (int64_t i = 0; i < workers; ++i) {
    shares[i].next.store(tasks * i / workers, std::memory_order_relaxed);
    shares[i].end = tasks * (i + 1) / workers;
  }
  const auto work = [&](int64_t worker) {
    if (worker >= workers) return;
    // With a task each, it is enough that the first looks for those of threads that are missing.
    const int64_t visited = tasks == workers && worker > 0 ? 1 : workers;
    for (int64_t k = 0; k < visited; ++k) {
      Share& share = shares[(worker + k) % workers];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const int64_t task = share.next.fetch_add(1, std::memory_order_relaxed);
        if (task < share.end) run(body, worker, task);
      }
    }
  };
  if (Team* team = Team::of_caller()) return team->run(std::cref(work));
  // All the threads, because OpenMP stops and starts some when their number changes.
#pragma omp parallel
  work(omp_get_thread_num());
}

}  // namespace detail::cpu

int detail::host_threads() { return cpu::thread_count(); }

void detail::suggest_host_threads(int count, int processes) {
  if (cpu::chosen_threads == 0 && !std::getenv("OMP_NUM_THREADS"))
    cpu::chosen_threads = std::max(std::min(count, cpu::most_by_default() / processes), 1);
}

void detail::for_each_on_host(int64_t count, int64_t cost,
                              const std::function<void(int64_t)>& body) {
  cpu::parallel_for(count, cost, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) body(index);
  });
}

void detail::keep_host_threads(const std::function<void()>& work) {
  const int threads = cpu::thread_count();
  threads == 1 || omp_in_parallel() ? work() : cpu::Team::lead(threads, work);
}

void set_threads(int count) {
  constexpr int most = detail::cpu::most_threads;
  if (count < 1 || count > most) {
    detail::fail<UsageError>("the number of threads must be from 1 to {}, not {}", most, count);
  }
  detail::cpu::chosen_threads = count;
}

}  // namespace convoy
