#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace convoy::detail {

/// Threads that fill a ring of slots, one for each coming step, and then wait for one to be free.
class Prefetcher {
 public:
  static constexpr int64_t slots = 4;
  /// Does one of a step's parts, in slot `step % slots`.
  using Work = std::function<void(int64_t step, int64_t part)>;

  Prefetcher(int64_t first_step, int64_t parts, Work work);

  /// Waits for the next step's slot, and lends it to `use`. Throws what its work threw.
  void take(const std::function<void(int64_t slot)>& use);

 private:
  struct Slot {
    int64_t done = 0;
    std::exception_ptr error;
  };

  void work_until_stopped(const std::stop_token& stop);

  int64_t parts_;
  Work work_;
  std::mutex mutex_;
  std::condition_variable_any freed_, filled_;
  int64_t next_step_;
  /// Counts the parts of all steps.
  int64_t next_part_;
  std::array<Slot, slots> slots_;
  /// Last, so that they stop before anything that they use is gone.
  std::vector<std::jthread> threads_;
};

}  // namespace convoy::detail
