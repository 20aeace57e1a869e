#include "data/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <system_error>

#include "graph/errors.hpp"

namespace convoy::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with_errno(std::string_view action, const Path& path) {
  fail("cannot {} {}: {}", action, path.string(), std::generic_category().message(errno));
}

/// A new file beside its target, removed again unless it is committed.
class PendingFile {
 public:
  explicit PendingFile(const Path& path) : shown_(path) {
    std::error_code error;
    target_ = fs::weakly_canonical(path, error);  // writes through a link, not over it
    if (error) fail("cannot write {}: {}", path.string(), error.message());
    const fs::file_status status = fs::status(target_, error);
    if (!path.has_filename() || (fs::exists(status) && !fs::is_regular_file(status))) {
      fail("cannot write {}: it is {}", path.string(),
           fs::is_directory(status) || !path.has_filename() ? "a folder" : "not a regular file");
    }
    if (fs::exists(status) && access(target_.c_str(), W_OK) != 0) fail_with_errno("write", path);
    static std::atomic<int> made = 0;
    temporary_ = target_.parent_path() / fmt::format(".convoy-{}-{}.tmp", getpid(), made++);
    descriptor_ =
        open(temporary_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor_ < 0) fail_with_errno("write", path);
    if (fs::exists(status)) fs::permissions(temporary_, status.permissions(), error);
  }
  ~PendingFile() {
    close(descriptor_);
    unlink(temporary_.c_str());
  }
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  void commit(std::string_view contents) const {
    while (!contents.empty()) {
      const ssize_t written = write(descriptor_, contents.data(), contents.size());
      if (written < 0 && errno != EINTR) fail_with_errno("write", shown_);
      if (written > 0) contents.remove_prefix(written);
    }
    if (fsync(descriptor_) != 0 || rename(temporary_.c_str(), target_.c_str()) != 0) {
      fail_with_errno("write", shown_);
    }
  }

 private:
  Path shown_, target_, temporary_;
  int descriptor_ = -1;
};

}  // namespace

void require_readable(const Path& path) {
  if (access(path.c_str(), R_OK) != 0) fail_with_errno("read", path);
  if (!fs::is_regular_file(path)) {
    fail("cannot read {}: it is {}", path.string(),
         fs::is_directory(path) ? "a folder" : "not a regular file");
  }
}

std::string read_file(const Path& path) {
  require_readable(path);
  std::string contents(fs::file_size(path), '\0');
  if (!std::ifstream(path, std::ios::binary).read(contents.data(), std::ssize(contents))) {
    fail_with_errno("read", path);
  }
  return contents;
}

void require_writable(const Path& path) { const PendingFile trial(path); }

void write_file(const Path& path, std::string_view contents) { PendingFile(path).commit(contents); }

void require_distinct(const Path& output, const Path& input) {
  std::error_code absent;
  if (fs::equivalent(output, input, absent)) {
    fail<UsageError>("writing {} would replace an input", output.string());
  }
}

}  // namespace convoy::detail
