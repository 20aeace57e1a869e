#pragma once

#include <fmt/format.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

namespace convoy::detail {

/// Ends this process, with a message, once another rank is lost. It has a thread of its own, since
/// the others may be waiting for that rank inside MPI or CUDA's driver, where nothing can throw.
class Watchdog {
 public:
  /// Says what has been lost, if anything has. It is asked five times a second.
  using Check = std::function<std::optional<std::string>()>;

  Watchdog(int rank, Check check)
      : thread_([rank, check = std::move(check)](const std::stop_token& stop) {
          watch(rank, check, stop);
        }) {}

 private:
  /// False if the watchdog has been stopped.
  static bool sleep(std::chrono::milliseconds time, const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
    return !stop.stop_requested();
  }

  static void watch(int rank, const Check& check, const std::stop_token& stop) {
    std::optional<std::string> loss;
    while (!loss && sleep(std::chrono::milliseconds(200), stop)) loss = check();
    // A launcher that has seen the loss ends the job meanwhile, and knows more of the cause.
    if (!loss || !sleep(std::chrono::seconds(3), stop)) return;
    fmt::print(stderr, "convoy: rank {}: {}\n", rank, *loss);
    std::_Exit(1);
  }

  std::jthread thread_;
};

}  // namespace convoy::detail
