// Zip archives, such as NumPy's .npz files, through libzip.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/files.hpp"

struct zip;
struct zip_file;

namespace convoy::detail {

struct ZipMember {
  std::string name;
  uint64_t index = 0;
  /// Its unpacked size, which is no more than the archive could unpack to.
  uint64_t bytes = 0;
};

std::vector<ZipMember> list_zip(const Path& path);

/// Unpacks one member, front to back, straight into the caller's memory.
class ZipReader {
 public:
  ZipReader(const Path& archive, const ZipMember& member);

  /// The read that reaches the member's end also tests its checksum.
  void read(void* to, uint64_t bytes);

 private:
  [[noreturn]] void refuse(std::string_view reason) const;

  Path path_;
  std::string name_;
  uint64_t unread_;
  std::shared_ptr<zip> archive_;
  std::shared_ptr<zip_file> file_;
};

}  // namespace convoy::detail
