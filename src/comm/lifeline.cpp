#include "comm/lifeline.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/errors.hpp"
#include "graph/tensor_type.hpp"

namespace convoy::detail {

Lifeline::Lifeline() {
  if (pipe2(ends_.data(), O_CLOEXEC) != 0) fail("cannot make a pipe: {}", std::strerror(errno));
}

Lifeline::~Lifeline() {
  // The pipe is empty and has a reader, so this cannot fail.
  [[maybe_unused]] const ssize_t written = write(ends_[1], ".", 1);
  for (const int end : ends_) close(end);
}

Lifeline::Address Lifeline::address() const {
  struct stat status{};
  fstat(ends_[0], &status);
  return {getpid(), ends_[0], status.st_dev, status.st_ino};
}

LifelineEnd::LifelineEnd(const Lifeline::Address& address) {
  const std::string path = fmt::format("/proc/{}/fd/{}", address.process, address.descriptor);
  // In another container, the same numbers mean another file.
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && status.st_dev == address.device &&
      status.st_ino == address.inode) {
    descriptor_ = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  }
}

LifelineEnd::~LifelineEnd() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool LifelineEnd::has_died() const {
  // The byte is left unread, for the pipe's other readers.
  pollfd end{descriptor_, POLLIN, 0};
  return poll(&end, 1, 0) == 1 && end.revents == POLLHUP;
}

}  // namespace convoy::detail
