#pragma once

#include "base/clock.hpp"
#include "convoy/fit.hpp"

namespace convoy::detail::cli {

/// On a terminal, a bar that redraws itself. Elsewhere, a plain line now and then.
class ProgressBar {
 public:
  ProgressBar();
  /// Ends an unfinished line, so that an error starts on its own.
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(const Progress& progress);

 private:
  bool is_terminal_;
  bool is_line_open_ = false;
  double last_line_seconds_ = 0;
  int64_t last_line_step_ = 0;
};

/// The same for frames.
class FrameCounter {
 public:
  /// `expected` is an estimate, or 0.
  FrameCounter(int64_t expected, bool is_quiet);
  ~FrameCounter();
  FrameCounter(const FrameCounter&) = delete;
  FrameCounter& operator=(const FrameCounter&) = delete;

  [[nodiscard]] int64_t done() const { return done_; }
  void add(int64_t frames);
  void finish() const;

 private:
  int64_t expected_, done_ = 0;
  bool is_quiet_, is_terminal_;
  Clock::time_point start_ = Clock::now(), last_line_ = start_;
};

/// On a terminal, how much of a download has come. Whatever is told next writes over it.
void show_download(size_t done, size_t all);

}  // namespace convoy::detail::cli
