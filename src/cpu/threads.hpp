// The CPU's threads and vector units.
#pragma once

#include <cstdint>

#include "cpu/machine.hpp"

namespace convoy::detail::cpu {

/// OpenMP keeps its count for each calling thread, and oneDNN reads it there. This passes on the
/// count that `set_threads` gave.
void apply_thread_count();
int thread_count();

using TaskRunner = void (*)(const void* body, int64_t worker, int64_t task);
void run_tasks(int64_t workers, int64_t tasks, const void* body, TaskRunner run);

/// Calls `body(worker, task)` for each task. Each worker starts on its own share of neighbouring
/// tasks and then helps the others, since cores differ in speed. So the worker, which is below
/// `workers`, may only choose scratch memory.
template <class Body>
void share_tasks(int64_t workers, int64_t tasks, const Body& body) {
  run_tasks(workers, tasks, &body, [](const void* erased, int64_t worker, int64_t task) {
    (*static_cast<const Body*>(erased))(worker, task);
  });
}

int64_t pieces_for(int64_t count, int64_t cost);

/// Calls `body(begin, end)` on pieces of 0 to `count`. `cost` is about the operations for each
/// index: little work stays on the calling thread.
template <class Body>
void parallel_for(int64_t count, int64_t cost, const Body& body) {
  const int64_t pieces = pieces_for(count, cost);
  share_tasks(pieces, pieces, [&](int64_t, int64_t piece) {
    body(count * piece / pieces, count * (piece + 1) / pieces);
  });
}

#ifdef __x86_64__
template <class Body>
[[gnu::target("avx2,fma"), gnu::flatten]] void call_with_avx2(const Body& body, int64_t begin,
                                                              int64_t end) {
  body(begin, end);
}
#endif

/// Calls `body()`, which is compiled a second time for the processors that have AVX2.
template <class Body>
void with_widest_vectors(const Body& body) {
#ifdef __x86_64__
  if (instruction_set() >= InstructionSet::avx2)
    return call_with_avx2([body](int64_t, int64_t) { body(); }, 0, 0);
#endif
  body();
}

/// Like parallel_for, with `body` compiled a second time for the processors that have AVX2.
template <class Body>
void vectorized_for(int64_t count, int64_t cost, const Body& body) {
#ifdef __x86_64__
  if (instruction_set() >= InstructionSet::avx2) {
    parallel_for(count, cost,
                 [&](int64_t begin, int64_t end) { call_with_avx2(body, begin, end); });
    return;
  }
#endif
  parallel_for(count, cost, body);
}

}  // namespace convoy::detail::cpu
