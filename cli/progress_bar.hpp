#pragma once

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

/// On a terminal, how much of a download has come. Whatever is told next writes over it.
void show_download(size_t done, size_t all);

}  // namespace convoy::detail::cli
