#include "worker.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <random>
#include <thread>

#include "convoy/tensor.hpp"

namespace convoy::elixir {
namespace {

class Worker {
 public:
  Worker() {
    std::thread([this] { work(); }).detach();
  }

  std::future<void> post(std::function<void()> job) {
    const std::scoped_lock lock(mutex_);
    has_jobs_.notify_one();
    return jobs_.emplace_back(std::move(job)).get_future();
  }

 private:
  [[noreturn]] void work() {
    seed(std::random_device()());
    for (;;) take()();
  }

  std::packaged_task<void()> take() {
    std::unique_lock lock(mutex_);
    has_jobs_.wait(lock, [this] { return !jobs_.empty(); });
    std::packaged_task<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    return job;
  }

  std::mutex mutex_;
  std::condition_variable has_jobs_;
  std::deque<std::packaged_task<void()>> jobs_;
};

}  // namespace

std::future<void> post_to_worker(std::function<void()> job) {
  // Never destroyed: the VM halts without waiting for a call to end.
  static Worker& worker = *new Worker;
  return worker.post(std::move(job));
}

}  // namespace convoy::elixir
