// Other programs, which run without a shell and get files only as descriptors.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace convoy::detail {

using FileStream = std::unique_ptr<FILE, int (*)(FILE*)>;

/// Throws unless it is a regular file that can be read.
FileStream open_to_read(const Path& path);

struct Pipe {
  FileStream from, into;

  Pipe();
};

class Process {
 public:
  struct Handed {
    int own, as;
  };

  /// The program is looked for on the PATH. It gets no other descriptors than these, and what it
  /// says on standard error is kept. Throws a FileError if it cannot start.
  Process(std::vector<std::string> command, const std::vector<Handed>& descriptors);
  /// Ends it, if it still runs.
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// Says whether it has succeeded.
  bool wait();
  /// The first line on its standard error so far.
  [[nodiscard]] std::string complaint() const;

 private:
  FileStream log_;
  pid_t id_ = 0;
  std::optional<int> status_;
};

/// While it lives, this thread's writes to a closed pipe fail, and do not end the program.
class QuietPipes {
 public:
  QuietPipes();
  ~QuietPipes();
  QuietPipes(const QuietPipes&) = delete;
  QuietPipes& operator=(const QuietPipes&) = delete;

 private:
  sigset_t broken_pipe_{}, before_{};
};

}  // namespace convoy::detail
