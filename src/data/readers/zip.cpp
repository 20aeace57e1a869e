#include "data/readers/zip.hpp"

#include <zlib.h>

#include <algorithm>

#include "graph/errors.hpp"

namespace convoy::detail {
namespace {

constexpr std::string_view local_signature = "PK\3\4";
constexpr std::string_view entry_signature = "PK\1\2";
constexpr std::string_view end_signature = "PK\5\6";
constexpr std::string_view zip64_end_signature = "PK\6\6";
constexpr std::string_view zip64_locator_signature = "PK\6\7";

/// The fixed lengths of those records.
constexpr uint64_t local_bytes = 30;
constexpr uint64_t entry_bytes = 46;
constexpr uint64_t end_bytes = 22;
constexpr uint64_t zip64_end_bytes = 56;
constexpr uint64_t zip64_locator_bytes = 20;

constexpr uint64_t longest_comment = 0xffff;
/// In a 32-bit field, it says that the value is in the zip64 extension.
constexpr uint64_t see_zip64 = 0xffffffff;
constexpr uint64_t deflate_method = 8;
constexpr uint64_t greatest_deflate_ratio = 1032;

/// Records and their fields, each checked against the bounds of what holds it.
class ZipRecords {
 public:
  explicit ZipRecords(const Path& path) : path_(path), file_(path, std::ios::binary) {
    require_readable(path);
    size_ = std::filesystem::file_size(path);
  }

  std::vector<ZipMember> members() {
    const std::string directory = read_directory();
    std::vector<ZipMember> found;
    for (std::string_view rest = directory; !rest.empty();) found.push_back(take_entry(rest));
    return found;
  }

  /// The local header repeats the name, and may have another extension than the directory's.
  uint64_t start_of_data(const ZipMember& member) {
    const std::string header = read(member.offset, local_bytes);
    require(header.starts_with(local_signature));
    return member.offset + local_bytes + field(header, 26, 2) + field(header, 28, 2);
  }

 private:
  std::string read_directory() {
    const uint64_t tail_bytes = std::min(size_, zip64_locator_bytes + end_bytes + longest_comment);
    const std::string tail = read(size_ - tail_bytes, tail_bytes);
    const size_t end = tail.rfind(end_signature);
    if (end == std::string::npos || tail.size() - end < end_bytes) {
      const bool began = read(0, std::min<uint64_t>(size_, 4)) == local_signature;
      fail("cannot read {}: it is {}", path_.string(), began ? "truncated" : "not a zip archive");
    }
    if (end < zip64_locator_bytes ||
        tail.compare(end - zip64_locator_bytes, 4, zip64_locator_signature) != 0) {
      return read(field(tail, end + 16, 4), field(tail, end + 12, 4));
    }
    const std::string record = read(field(tail, end - zip64_locator_bytes + 8, 8), zip64_end_bytes);
    require(record.starts_with(zip64_end_signature));
    return read(field(record, 48, 8), field(record, 40, 8));
  }

  ZipMember take_entry(std::string_view& rest) const {
    const std::string_view entry = take(rest, entry_bytes);
    require(entry.starts_with(entry_signature));
    const uint64_t method = field(entry, 10, 2);
    ZipMember member{.name = std::string(take(rest, field(entry, 28, 2))),
                     .is_deflated = method == deflate_method,
                     .checksum = static_cast<uint32_t>(field(entry, 16, 4)),
                     .offset = field(entry, 42, 4),
                     .packed_bytes = field(entry, 20, 4),
                     .bytes = field(entry, 24, 4)};
    widen(member, take(rest, field(entry, 30, 2)));
    take(rest, field(entry, 32, 2));  // the comment

    const bool is_encrypted = (field(entry, 8, 2) & 1) != 0;
    if (is_encrypted || (method != 0 && !member.is_deflated)) {
      fail("cannot read {}: {} is {}", path_.string(), member.name,
           is_encrypted ? "encrypted" : "compressed by another method than deflate");
    }
    require(member.packed_bytes <= size_);
    require(member.bytes <=
            member.packed_bytes * (member.is_deflated ? greatest_deflate_ratio : 1));
    return member;
  }

  /// The zip64 extension has the number 1, and holds only the values that did not fit.
  void widen(ZipMember& member, std::string_view extensions) const {
    while (extensions.size() >= 4) {
      const std::string_view header = take(extensions, 4);
      std::string_view body = take(extensions, field(header, 2, 2));
      if (field(header, 0, 2) != 1) continue;
      for (uint64_t* value : {&member.bytes, &member.packed_bytes, &member.offset}) {
        if (*value == see_zip64) *value = field(take(body, 8), 0, 8);
      }
    }
  }

  std::string read(uint64_t offset, uint64_t bytes) {
    require(offset <= size_ && bytes <= size_ - offset);
    std::string record(bytes, '\0');
    file_.seekg(static_cast<std::streamoff>(offset));
    require(file_.read(record.data(), std::ssize(record)).good());
    return record;
  }

  std::string_view take(std::string_view& rest, size_t bytes) const {
    require(bytes <= rest.size());
    const std::string_view front = rest.substr(0, bytes);
    rest.remove_prefix(bytes);
    return front;
  }

  /// A little-endian number.
  [[nodiscard]] uint64_t field(std::string_view record, size_t offset, size_t bytes) const {
    require(offset + bytes <= record.size());
    uint64_t value = 0;
    while (bytes-- > 0) value = value << 8 | static_cast<uint8_t>(record[offset + bytes]);
    return value;
  }

  void require(bool is_sound) const {
    if (!is_sound) fail("cannot read {}: its zip directory is damaged", path_.string());
  }

  Path path_;
  std::ifstream file_;
  uint64_t size_ = 0;
};

}  // namespace

std::vector<ZipMember> list_zip(const Path& archive) { return ZipRecords(archive).members(); }

ZipReader::ZipReader(const Path& archive, ZipMember member)
    : archive_(archive), member_(std::move(member)), file_(archive, std::ios::binary) {
  file_.seekg(static_cast<std::streamoff>(ZipRecords(archive).start_of_data(member_)));
  if (!member_.is_deflated) return;
  packed_.resize(1 << 18);
  inflater_ = std::make_unique<z_stream>();
  // A negative window size asks for bare deflate data, without zlib's header.
  if (inflateInit2(inflater_.get(), -MAX_WBITS) != Z_OK) throw std::bad_alloc();
}

ZipReader::~ZipReader() {
  if (inflater_) inflateEnd(inflater_.get());
}

void ZipReader::read(void* to, uint64_t bytes) {
  if (bytes > member_.bytes) refuse_as_damaged();
  auto* target = static_cast<unsigned char*>(to);
  while (bytes > 0) {
    // Small enough for zlib's 32-bit counts, and to be summed while it is in the cache.
    const uint64_t step = std::min<uint64_t>(bytes, 1 << 20);
    if (inflater_) {
      inflate_into(target, step);
    } else {
      read_packed(target, step);
    }
    checksum_ = crc32(checksum_, target, step);
    target += step;
    bytes -= step;
    member_.bytes -= step;
  }
  if (member_.bytes == 0 && checksum_ != member_.checksum) refuse_as_damaged();
}

void ZipReader::read_packed(void* to, uint64_t bytes) {
  if (!file_.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes))) refuse_as_damaged();
  member_.packed_bytes -= bytes;
}

void ZipReader::inflate_into(unsigned char* to, uint64_t bytes) {
  z_stream& stream = *inflater_;
  stream.next_out = to;
  stream.avail_out = bytes;
  while (stream.avail_out > 0) {
    if (stream.avail_in == 0) {
      stream.next_in = packed_.data();
      stream.avail_in = std::min<uint64_t>(packed_.size(), member_.packed_bytes);
      read_packed(packed_.data(), stream.avail_in);
    }
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && (status != Z_STREAM_END || stream.avail_out > 0)) refuse_as_damaged();
  }
}

void ZipReader::refuse_as_damaged() const {
  fail("cannot read {}: the data of {} is damaged", archive_.string(), member_.name);
}

}  // namespace convoy::detail
