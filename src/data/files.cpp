#include "data/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <system_error>

#include "graph/errors.hpp"

namespace convoy::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with_errno(std::string_view action, const Path& path) {
  fail<FileError>("cannot {} {}: {}", action, path.string(),
                  std::generic_category().message(errno));
}

}  // namespace

void require_readable(const Path& path) {
  if (access(path.c_str(), R_OK) != 0) fail_with_errno("read", path);
  if (!fs::is_regular_file(path)) {
    fail<FileError>("cannot read {}: it is {}", path.string(),
                    fs::is_directory(path) ? "a folder" : "not a regular file");
  }
}

std::string read_file(const Path& path) {
  std::string contents;
  read_file_into(path, [&](size_t size) { return contents.assign(size, '\0').data(); });
  return contents;
}

std::span<char> read_file_into(const Path& path, const std::function<char*(size_t)>& room_for) {
  require_readable(path);
  const size_t size = fs::file_size(path);
  const std::span contents(room_for(size), size);
  if (!std::ifstream(path, std::ios::binary).read(contents.data(), std::ssize(contents))) {
    fail_with_errno("read", path);
  }
  return contents;
}

std::string first_bytes(const Path& path, size_t count) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent)) return {};  // opening a pipe would wait for a writer
  std::string bytes(count, '\0');
  bytes.resize(
      std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

PendingFile::PendingFile(const Path& path) : shown_(path) {
  std::error_code error;
  target_ = fs::weakly_canonical(path, error);  // writes through a link, not over it
  if (error) fail<FileError>("cannot write {}: {}", path.string(), error.message());
  const fs::file_status status = fs::status(target_, error);
  if (!path.has_filename() || (fs::exists(status) && !fs::is_regular_file(status))) {
    fail<FileError>(
        "cannot write {}: it is {}", path.string(),
        fs::is_directory(status) || !path.has_filename() ? "a folder" : "not a regular file");
  }
  if (fs::exists(status) && access(target_.c_str(), W_OK) != 0) fail_with_errno("write", path);
  // Beside the target, because a rename is atomic only within one file system.
  static std::atomic<int> made = 0;
  temporary_ = target_.parent_path() / fmt::format(".convoy-{}-{}.tmp", getpid(), made++);
  descriptor_ =
      open(temporary_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail_with_errno("write", path);
  if (fs::exists(status)) fs::permissions(temporary_, status.permissions(), error);
}

PendingFile::~PendingFile() {
  close(descriptor_);
  unlink(temporary_.c_str());
}

void PendingFile::write_at(uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_with_errno("write", shown_);
    bytes.remove_prefix(written);
    offset += written;
    size_ = std::max(size_, offset);
  }
}

void PendingFile::commit() {
  if (fsync(descriptor_) != 0 || rename(temporary_.c_str(), target_.c_str()) != 0) {
    fail_with_errno("write", shown_);
  }
}

void require_writable(const Path& path) { const PendingFile trial(path); }

void write_file(const Path& path, std::string_view contents) {
  PendingFile file(path);
  file.append(contents);
  file.commit();
}

void require_distinct(const Path& output, const Path& input) {
  std::error_code absent;
  if (fs::equivalent(output, input, absent)) {
    fail<UsageError>("writing {} would replace an input", output.string());
  }
}

}  // namespace convoy::detail
