#include "cpu/threads.hpp"

#include <atomic>

#include "support/testing.hpp"

namespace convoy::test {
namespace {

using namespace detail::cpu;

TEST(Tasks, RunOnceEachAndNeverShareAWorker) {
  const int threads_before = thread_count();
  for (const int threads : {1, 2, 5}) {
    set_threads(threads);
    for (const auto& [workers, tasks] : {std::pair{1, 9}, {3, 3}, {3, 200}, {8, 5}, {4, 0}}) {
      std::vector<std::atomic<int>> runs(tasks);
      std::vector<std::atomic<bool>> is_busy(workers);
      share_tasks(workers, tasks, [&](int64_t worker, int64_t task) {
        EXPECT_FALSE(is_busy.at(worker).exchange(true));
        ++runs.at(task);
        is_busy[worker] = false;
      });
      EXPECT_EQ(std::ranges::count_if(runs, [](const auto& count) { return count == 1; }), tasks);
    }
  }
  set_threads(threads_before);
}

}  // namespace
}  // namespace convoy::test
