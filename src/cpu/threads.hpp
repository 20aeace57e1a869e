// The CPU's threads and vector units.
#pragma once

#include <cstdint>

namespace convoy::detail::cpu {

/// OpenMP keeps its count for each calling thread, and oneDNN reads it there. This passes on the
/// count that `set_threads` gave.
void apply_thread_count();
int thread_count();

void run_in_parallel(int64_t count, int64_t cost, const void* body,
                     void (*call)(const void*, int64_t, int64_t));

/// Calls `body(begin, end)` on pieces of 0 to `count`. `cost` is about the operations for each
/// index: little work stays on the calling thread.
template <class Body>
void parallel_for(int64_t count, int64_t cost, const Body& body) {
  run_in_parallel(count, cost, &body, [](const void* erased, int64_t begin, int64_t end) {
    (*static_cast<const Body*>(erased))(begin, end);
  });
}

#ifdef __x86_64__
bool has_avx2();

template <class Body>
[[gnu::target("avx2,fma"), gnu::flatten]] void call_with_avx2(const Body& body, int64_t begin,
                                                              int64_t end) {
  body(begin, end);
}
#endif

/// Like parallel_for, with `body` compiled a second time for the processors that have AVX2.
template <class Body>
void vectorized_for(int64_t count, int64_t cost, const Body& body) {
#ifdef __x86_64__
  if (has_avx2()) {
    parallel_for(count, cost,
                 [&](int64_t begin, int64_t end) { call_with_avx2(body, begin, end); });
    return;
  }
#endif
  parallel_for(count, cost, body);
}

}  // namespace convoy::detail::cpu
