#include "progress_bar.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "printing.hpp"

namespace convoy::detail::cli {
namespace {

std::string clock_time(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

int64_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (is_line_open_) std::fputc('\n', stderr);
}

void ProgressBar::show(const Progress& progress) {
  const bool is_done = progress.step == progress.steps;
  const double rate = static_cast<double>(progress.step) / progress.seconds;
  const double left = static_cast<double>(progress.steps - progress.step) / rate;
  const std::string text = fmt::format(
      "epoch {}/{}  loss {:.4f}  {:.{}f} steps/s  {}", progress.epoch, progress.epochs,
      progress.loss, rate, rate < 100 ? 1 : 0,
      is_done ? fmt::format("took {:.1f} s", progress.seconds) : clock_time(left) + " left");
  const int64_t percent = 100 * progress.step / progress.steps;

  if (is_terminal_) {
    const int64_t columns = terminal_columns() - 1;
    const int64_t width = std::clamp<int64_t>(columns - 64, 0, 30);
    const std::string filled(width * progress.step / progress.steps, '#');
    const std::string line = fmt::format("[{:<{}}] {:3}%  {}", filled, width, percent, text);
    tell("\r{}\x1b[K{}", line.substr(0, columns), is_done ? "\n" : "");
    is_line_open_ = !is_done;
    return;
  }
  // A log gets each epoch, unless there are very many, and a sign of life within long ones.
  const bool is_due =
      progress.ends_epoch && (progress.step - last_line_step_) * 20 >= progress.steps;
  if (is_done || is_due || progress.seconds - last_line_seconds_ >= 30) {
    tell("{:3}%  {}\n", percent, text);
    last_line_seconds_ = progress.seconds;
    last_line_step_ = progress.step;
  }
}

void show_download(size_t done, size_t all) {
  if (isatty(STDERR_FILENO) != 0)
    tell("{}\x1b[K\r", done < all ? fmt::format("{:3}%", 100 * done / all) : "");
}

}  // namespace convoy::detail::cli
