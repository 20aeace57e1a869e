#include "base/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <random>
#include <system_error>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"

namespace convoy::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with_errno(std::string_view action, const Path& path) {
  fail<FileError>("cannot {} {}: {}", action, path.string(),
                  std::generic_category().message(errno));
}

Path folder_of(const Path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

}  // namespace

bool has_suffix(const Path& path, std::string_view suffix) {
  return lower_case(path.extension().string()) == suffix;
}

void require_readable(const Path& path) {
  if (access(path.c_str(), R_OK) != 0) fail_with_errno("read", path);
  if (!fs::is_regular_file(path)) {
    fail<FileError>("cannot read {}: it is {}", path.string(),
                    fs::is_directory(path) ? "a folder" : "not a regular file");
  }
}

std::string read_file(const Path& path) { return Readable(path).read(); }

std::string first_bytes(const Path& path, size_t count) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent)) return {};  // opening a pipe would wait for a writer
  std::string bytes(std::min<uintmax_t>(count, fs::file_size(path, absent)), '\0');
  bytes.resize(
      std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

std::optional<Path> Readable::path() const { return bytes_ ? std::nullopt : std::optional(path_); }

std::string Readable::read() const {
  if (bytes_) return std::string(*bytes_);
  require_readable(path_);
  std::error_code gone;
  const size_t size = fs::file_size(path_, gone);
  if (gone) fail<FileError>("cannot read {}: {}", path_.string(), gone.message());
  std::string contents(size, '\0');
  if (!std::ifstream(path_, std::ios::binary).read(contents.data(), std::ssize(contents)))
    fail_with_errno("read", path_);
  return contents;
}

std::string Readable::first(size_t count) const {
  return bytes_ ? std::string(bytes_->substr(0, count)) : first_bytes(path_, count);
}

std::optional<int> descriptor_named_by(const Path& path) {
  constexpr int most_links = 40;
  std::error_code error;
  Path step = path;
  for (int links = 0; links < most_links && fs::is_symlink(step, error); ++links) {
    const Path folder = fs::canonical(folder_of(step), error);
    if (folder.native().starts_with("/proc/") && folder.filename() == "fd")
      return number_in<int>(step.filename().native());
    step = folder / fs::read_symlink(step, error);
  }
  return std::nullopt;
}

PendingFile::PendingFile(const Path& path) : shown_(path) {
  // Replacing the file behind it would erase what `>>` was meant to keep.
  if (descriptor_named_by(path))
    fail<FileError>("cannot write {}: it is a stream, and not a regular file", path.string());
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
  // Not named by the process's number, which containers that share a folder often have in common.
  std::random_device random;
  temporary_ = target_.parent_path() / fmt::format(".convoy-{:08x}{:08x}.tmp", random(), random());
  // A file without a name is gone even if the process is killed. Naming it later takes /proc.
  if (access("/proc/self/fd", X_OK) == 0)
    descriptor_ = open(folder_of(target_).c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);
  is_named_ = descriptor_ < 0;
  if (is_named_) {
    descriptor_ = open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  }
  if (descriptor_ < 0) fail_with_errno("write", path);
  if (fs::exists(status)) fchmod(descriptor_, static_cast<mode_t>(status.permissions()));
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

uint32_t PendingFile::checksum(uint64_t count) const {
  uint32_t checksum = 0;
  std::array<char, 1 << 16> chunk;
  for (uint64_t offset = 0; offset < count;) {
    const ssize_t got =
        pread(descriptor_, chunk.data(), std::min(chunk.size(), count - offset), offset);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) fail_with_errno("write", shown_);
    checksum = extend_checksum(checksum, std::span(chunk).first(got));
    offset += got;
  }
  return checksum;
}

void PendingFile::commit() {
  if (fsync(descriptor_) != 0) fail_with_errno("write", shown_);
  if (!is_named_) {
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail_with_errno("write", shown_);
  }
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_with_errno("write", shown_);
}

void sync_folder_of(const Path& file) {
  std::error_code ignored;
  const int folder = open(folder_of(fs::weakly_canonical(file, ignored)).c_str(),
                          O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);  // not every file system can
  close(folder);
}

void require_writable(const Path& path) { const PendingFile trial(path); }

void write_file(const Path& path, std::string_view contents) {
  PendingFile file(path);
  file.append(contents);
  file.commit();
}

}  // namespace convoy::detail
