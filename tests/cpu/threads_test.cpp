#include "cpu/threads.hpp"

#include <atomic>
#include <latch>
#include <thread>

#include "graph/host_threads.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

using namespace detail::cpu;

void expect_each_task_once() {
  for (const auto& [workers, tasks] : {std::pair{1, 9}, {3, 3}, {3, 200}, {8, 5}, {4, 0}}) {
    std::vector<std::atomic<int>> runs(tasks);
    std::vector<std::atomic<bool>> is_busy(workers);
    share_tasks(workers, tasks, [&](int64_t worker, int64_t task) {
      EXPECT_FALSE(is_busy.at(worker).exchange(true));
      // A task may share out tasks of its own.
      share_tasks(2, 2, [&](int64_t, int64_t) { ++runs.at(task); });
      is_busy[worker] = false;
    });
    EXPECT_EQ(std::ranges::count_if(runs, [](const auto& count) { return count == 2; }), tasks);
  }
}

class Tasks : public testing::Test {
  void TearDown() override { set_threads(threads_before_); }

  int threads_before_ = thread_count();
};

TEST_F(Tasks, RunOnceEachAndNeverShareAWorker) {
  for (const int threads : {1, 2, 5}) {
    set_threads(threads);
    expect_each_task_once();
    detail::keep_host_threads([] {
      for (int round = 0; round < 50; ++round) expect_each_task_once();
    });
  }
}

TEST_F(Tasks, KeptThreadsWakeForEachLoopAndAreWaitedFor) {
  set_threads(3);
  detail::keep_host_threads([] {
    for (const int idle : {0, 20, 0}) {
      std::this_thread::sleep_for(std::chrono::milliseconds(idle));
      std::latch all_have_begun(3);
      std::atomic<int> ended = 0;
      share_tasks(3, 3, [&](int64_t worker, int64_t) {
        all_have_begun.arrive_and_wait();
        std::this_thread::sleep_for(std::chrono::milliseconds(worker * idle));
        ++ended;
      });
      EXPECT_EQ(ended, 3);
    }
  });
}

TEST_F(Tasks, AnErrorLetsKeptThreadsGo) {
  set_threads(3);
  EXPECT_ERROR(detail::keep_host_threads([] { throw Error("from a kernel"); }), "from a kernel");
  expect_each_task_once();
}

}  // namespace
}  // namespace convoy::test
