#include "interruption.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <ctime>

namespace convoy::detail::cli {
namespace {

constexpr int signal_status = 128;

constinit std::atomic<bool> defers = false;
constinit std::atomic<int> pending_signal = 0;
constinit std::atomic<int64_t> noted_at_ms = 0;

void on_signal(int signal) {
  if (!defers) _exit(signal_status + signal);
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  if (pending_signal == 0) {
    noted_at_ms = now_ms;
    pending_signal = signal;
  } else if (signal == SIGINT && now_ms - noted_at_ms >= 1000) {
    // Sooner than that, it is the same request: `timeout` signals the process and then its group.
    _exit(signal_status + signal);
  }
}

}  // namespace

Interruption::Interruption() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &earlier_interrupt_);
  sigaction(SIGTERM, &action, &earlier_terminate_);
  // Ctrl-C also ends a `tee` that takes the progress, and that must not cost the checkpoint.
  std::signal(SIGPIPE, SIG_IGN);
}

Interruption::~Interruption() {
  sigaction(SIGINT, &earlier_interrupt_, nullptr);
  sigaction(SIGTERM, &earlier_terminate_, nullptr);
}

void Interruption::defer() { defers = true; }

bool Interruption::is_pending() { return pending_signal != 0; }

Stopped Interruption::stop(std::string message) {
  return {signal_status + (is_pending() ? pending_signal.load() : SIGTERM), std::move(message)};
}

}  // namespace convoy::detail::cli
