// Zip archives, as far as NumPy writes them: stored or deflated, with or without zip64.
#pragma once

#include <cstdint>
#include <fstream>
#include <memory>
#include <string>
#include <vector>

#include "data/files.hpp"

struct z_stream_s;

namespace convoy::detail {

struct ZipMember {
  std::string name;
  bool is_deflated = false;
  uint32_t checksum = 0;
  /// Where its local header begins.
  uint64_t offset = 0;
  uint64_t packed_bytes = 0;
  /// No more than `packed_bytes` could unpack to.
  uint64_t bytes = 0;
};

std::vector<ZipMember> list_zip(const Path& archive);

/// Unpacks one member, front to back, straight into the caller's memory.
class ZipReader {
 public:
  ZipReader(const Path& archive, ZipMember member);
  ~ZipReader();
  ZipReader(const ZipReader&) = delete;
  ZipReader& operator=(const ZipReader&) = delete;

  /// The read that reaches the member's end also tests its checksum.
  void read(void* to, uint64_t bytes);

 private:
  void read_packed(void* to, uint64_t bytes);
  void inflate_into(unsigned char* to, uint64_t bytes);
  [[noreturn]] void refuse_as_damaged() const;

  Path archive_;
  /// Its sizes count down what is still to be read.
  ZipMember member_;
  std::ifstream file_;
  std::unique_ptr<z_stream_s> inflater_;
  std::vector<unsigned char> packed_;
  uint32_t checksum_ = 0;
};

}  // namespace convoy::detail
