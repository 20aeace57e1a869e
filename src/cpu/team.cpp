#include "cpu/team.hpp"

#include <omp.h>

#include <exception>
#include <thread>
#include <utility>

namespace convoy::detail::cpu {
namespace {

constinit thread_local Team* led_team = nullptr;

/// Gives up after about a millisecond. It soon offers its core, on which the thread that it waits
/// for may be waiting too.
bool spin_until(const auto& holds) {
  constexpr int pauses = 256, yields = 2048;
  for (int turn = 0; turn < pauses + yields; ++turn) {
    if (holds()) return true;
    if (turn >= pauses) std::this_thread::yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
  return false;
}

}  // namespace

void Team::lead(int threads, const std::function<void()>& work) {
  Team team(threads);
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
  if (const int member = omp_get_thread_num(); member > 0) {
    team.help(member);
  } else {
    led_team = &team;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    led_team = nullptr;
    team.is_dismissed_ = true;
    team.announce();
  }
  if (failure) std::rethrow_exception(failure);
}

Team* Team::of_caller() { return led_team; }

// A member says that it is in a job before it looks for one, and the leader withdraws the job
// before it looks for members. So one of the two sees the other.
void Team::run(const Job& job) noexcept {
  led_team = nullptr;
  job_ = &job;
  announce();
  job(0);
  job_ = nullptr;
  for (const Member& member : members_) {
    if (!spin_until([&] { return !member.is_in_job; })) member.is_in_job.wait(true);
  }
  led_team = this;
}

void Team::announce() {
  ++announcements_;
  announcements_.notify_all();
}

void Team::help(int64_t member) {
  std::atomic<bool>& is_in_job = members_[member].is_in_job;
  for (uint32_t seen = 0; !is_dismissed_;) {
    if (!spin_until([&] { return announcements_ != seen; })) announcements_.wait(seen);
    seen = announcements_;
    is_in_job = true;
    if (const Job* job = job_) (*job)(member);
    is_in_job = false;
    is_in_job.notify_one();
  }
}

}  // namespace convoy::detail::cpu
