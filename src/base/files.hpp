// Reading and writing files, with errors that name the file and the cause.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "convoy/error.hpp"

namespace convoy::detail {

using Path = std::filesystem::path;

/// In either case. `suffix` is in lower case, with its dot.
CONVOY_EXPORT bool has_suffix(const Path& path, std::string_view suffix);

/// Throws unless the path is a regular file that can be read.
void require_readable(const Path& path);
std::string read_file(const Path& path);
/// Up to `count` bytes, to tell a format by; nothing if the path is no file that can be read.
std::string first_bytes(const Path& path, size_t count);

/// A file to read or, in its place, bytes in memory that outlast this.
class Readable {
 public:
  template <std::convertible_to<Path> Name>
  Readable(const Name& path) : path_(path) {}
  Readable(std::string name, std::string_view bytes) : path_(std::move(name)), bytes_(bytes) {}

  [[nodiscard]] std::string name() const { return path_.string(); }
  /// Nothing for bytes in memory, beside which no other file lies.
  [[nodiscard]] std::optional<Path> path() const;
  /// Nothing for a file.
  [[nodiscard]] std::optional<std::string_view> memory() const { return bytes_; }

  [[nodiscard]] std::string read() const;
  /// As `first_bytes`.
  [[nodiscard]] std::string first(size_t count) const;

 private:
  Path path_;
  std::optional<std::string_view> bytes_;
};

/// A file written piece by piece. It takes its name when it is committed: until then an earlier
/// file stays as it was, and without a commit nothing is left behind.
class CONVOY_EXPORT PendingFile {
 public:
  explicit PendingFile(const Path& path);
  ~PendingFile();
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  void append(std::string_view bytes) { write_at(size_, bytes); }
  void write_at(uint64_t offset, std::string_view bytes);
  [[nodiscard]] uint64_t size() const { return size_; }
  /// The CRC-32 of its first `count` bytes.
  [[nodiscard]] uint32_t checksum(uint64_t count) const;
  void commit();
  /// For another program to write through.
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  Path shown_, target_, temporary_;
  int descriptor_ = -1;
  bool is_named_ = false;
  uint64_t size_ = 0;
};

/// The open file that a path such as /dev/stdout or /dev/fd/3 stands for.
CONVOY_EXPORT std::optional<int> descriptor_named_by(const Path& path);

/// Throws unless `write_file` could write there. It leaves nothing behind.
void require_writable(const Path& path);
/// The file appears whole or not at all, and a failure leaves an earlier one as it was.
void write_file(const Path& path, std::string_view contents);

/// Has a file that was just written keep its name through a loss of power.
void sync_folder_of(const Path& file);

}  // namespace convoy::detail
