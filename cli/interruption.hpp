// SIGINT and SIGTERM, for a run that can leave a checkpoint.
#pragma once

#include <csignal>
#include <string>

namespace convoy::detail::cli {

/// Thrown to end the command. It is no failure, so other ranks are not aborted for it.
struct Stopped {
  int exit_status;
  std::string message;
};

/// While it lives, either signal ends the process with the shell's status for it.
class Interruption {
 public:
  Interruption();
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  /// From now on there is work to lose, so a signal is only noted. Another SIGINT, a second or
  /// more later, still ends the process at once.
  static void defer();
  [[nodiscard]] static bool is_pending();
  /// A rank that stops for another's signal reports SIGTERM.
  [[nodiscard]] static Stopped stop(std::string message);

 private:
  struct sigaction earlier_interrupt_{};
  struct sigaction earlier_terminate_{};
};

}  // namespace convoy::detail::cli
