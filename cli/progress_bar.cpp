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

/// Over the line that is there.
void draw_bar(int64_t done, int64_t all, const std::string& text) {
  const int64_t columns = terminal_columns() - 1;
  const int64_t width = std::clamp<int64_t>(columns - 64, 0, 30);
  const std::string line = fmt::format("[{:<{}}] {:3}%  {}", std::string(width * done / all, '#'),
                                       width, 100 * done / all, text);
  tell("\r{}\x1b[K", line.substr(0, columns));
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
    draw_bar(progress.step, progress.steps, text);
    if (is_done) tell("\n");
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

FrameCounter::FrameCounter(int64_t expected, bool is_quiet)
    : expected_(expected), is_quiet_(is_quiet), is_terminal_(isatty(STDERR_FILENO) != 0) {}

FrameCounter::~FrameCounter() {
  if (is_terminal_ && !is_quiet_) tell("\r\x1b[K");
}

void FrameCounter::add(int64_t frames) {
  done_ += frames;
  if (is_quiet_ || seconds_since(last_line_) < (is_terminal_ ? 0.1 : 30)) return;
  last_line_ = Clock::now();
  const double rate = static_cast<double>(done_) / seconds_since(start_);
  if (done_ > expected_)
    return tell("frame {}  {:.1f} frames/s{}", done_, rate, is_terminal_ ? "\x1b[K\r" : "\n");
  const std::string text =
      fmt::format("frame {}/{}  {:.1f} frames/s  {} left", done_, expected_, rate,
                  clock_time(static_cast<double>(expected_ - done_) / rate));
  if (!is_terminal_) return tell("{:3}%  {}\n", 100 * done_ / expected_, text);
  draw_bar(done_, expected_, text);
}

void FrameCounter::finish() const {
  const double seconds = seconds_since(start_);
  if (!is_quiet_)
    tell("{}{:<8} {} in {:.1f} s, {:.1f} a second\n", is_terminal_ ? "\r\x1b[K" : "", "frames",
         done_, seconds, static_cast<double>(done_) / seconds);
}

void show_download(size_t done, size_t all) {
  if (isatty(STDERR_FILENO) != 0)
    tell("{}\x1b[K\r", done < all ? fmt::format("{:3}%", 100 * done / all) : "");
}

}  // namespace convoy::detail::cli
