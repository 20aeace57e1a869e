#include "data/reading.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "graph/host_threads.hpp"

namespace convoy::detail {

void for_each_in_parallel(int64_t count, const std::function<void(int64_t)>& work) {
  std::atomic<int64_t> next = 0;
  std::atomic<int64_t> end = count;
  std::mutex mutex;
  std::exception_ptr first_error;
  const auto take_turns = [&] {
    for (int64_t index = next++; index < end; index = next++) {
      try {
        work(index);
      } catch (...) {
        const std::scoped_lock lock(mutex);
        if (index >= end) return;
        end = index;
        first_error = std::current_exception();
      }
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (int64_t i = 1; i < std::min<int64_t>(host_threads(), count); ++i) {
      helpers.emplace_back(take_turns);
    }
    take_turns();
  }
  if (first_error) std::rethrow_exception(first_error);
}

}  // namespace convoy::detail
