#include "base/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "base/errors.hpp"

namespace convoy::detail {
namespace {

FileStream stream_of(int descriptor, const char* mode) {
  FileStream stream(fdopen(descriptor, mode), std::fclose);
  if (!stream)
    fail<FileError>("cannot open another file: {}", std::generic_category().message(errno));
  return stream;
}

}  // namespace

FileStream open_to_read(const Path& path) {
  require_readable(path);
  return stream_of(open(path.c_str(), O_RDONLY | O_CLOEXEC), "r");
}

Pipe::Pipe() : from(nullptr, std::fclose), into(nullptr, std::fclose) {
  std::array ends{-1, -1};
  // The usual 64 KiB would have the two sides take turns a hundred times for each frame.
  if (pipe2(ends.data(), O_CLOEXEC) == 0) fcntl(ends[0], F_SETPIPE_SZ, 1 << 20);
  from = stream_of(ends[0], "r");
  into = stream_of(ends[1], "w");
}

Process::Process(std::vector<std::string> command, const std::vector<Handed>& descriptors)
    : log_(stream_of(memfd_create("log", MFD_CLOEXEC), "r")) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  std::vector<Handed> all{{fileno(log_.get()), STDERR_FILENO}};
  all.insert(all.end(), descriptors.begin(), descriptors.end());
  // Each moves out of the way first, since one's number may be another's place.
  constexpr int above_all_places = 16;
  for (Handed& handed : all) handed.own = fcntl(handed.own, F_DUPFD_CLOEXEC, above_all_places);
  for (const int usual : {STDIN_FILENO, STDOUT_FILENO})
    posix_spawn_file_actions_addopen(&actions, usual, "/dev/null", O_RDWR, 0);
  for (const auto& [own, as] : all) posix_spawn_file_actions_adddup2(&actions, own, as);

  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  const int error = posix_spawnp(&id_, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  for (const Handed& handed : all) close(handed.own);
  if (error != 0)
    fail<FileError>("cannot start {}: {}", command[0], std::generic_category().message(error));
}

Process::~Process() {
  if (!status_) kill(id_, SIGKILL);
  wait();
}

bool Process::wait() {
  while (!status_) {
    int status = 0;
    if (waitpid(id_, &status, 0) >= 0 || errno != EINTR) status_ = status;
  }
  return *status_ == 0;
}

std::string Process::complaint() const {
  std::array<char, 300> start{};
  const ssize_t length = pread(fileno(log_.get()), start.data(), start.size(), 0);
  const std::string_view text(start.data(), std::max<ssize_t>(length, 0));
  return std::string(text.substr(0, text.find('\n')));
}

QuietPipes::QuietPipes() {
  sigemptyset(&broken_pipe_);
  sigaddset(&broken_pipe_, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe_, &before_);
}

QuietPipes::~QuietPipes() {
  const timespec no_time{};
  sigtimedwait(&broken_pipe_, nullptr, &no_time);
  pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

}  // namespace convoy::detail
