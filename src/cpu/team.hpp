// OpenMP's threads, kept in one parallel region for many kernels. A region ends when every thread
// has come to its end, so one that has lost its core to another program holds up each kernel for a
// whole time slice. A team waits only for those that have taken some of the work.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

namespace convoy::detail::cpu {

class Team {
 public:
  /// Is called with a thread's number. The leader's call, with 0, must do all that others leave.
  using Job = std::function<void(int64_t)>;

  /// Calls `work` as the leader of so many threads.
  static void lead(int threads, const std::function<void()>& work);

  /// The team that the caller leads, unless it is inside a job.
  static Team* of_caller();

  /// Returns when no thread is inside the job, which may not throw.
  void run(const Job& job) noexcept;

 private:
  struct alignas(64) Member {
    std::atomic<bool> is_in_job = false;
  };

  explicit Team(int threads) : members_(threads) {}

  void announce();
  void help(int64_t member);

  std::vector<Member> members_;
  alignas(64) std::atomic<uint32_t> announcements_ = 0;
  std::atomic<const Job*> job_ = nullptr;
  std::atomic<bool> is_dismissed_ = false;
};

}  // namespace convoy::detail::cpu
