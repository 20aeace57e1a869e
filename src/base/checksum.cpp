#include "base/checksum.hpp"

#include <sys/xattr.h>

#include <array>
#include <cerrno>
#include <fstream>

#include "base/errors.hpp"

namespace convoy::detail {
namespace {

constexpr const char* stamp_attribute = "user.convoy";

std::string digits_of(uint32_t checksum) { return fmt::format("{:08x}", checksum); }

}  // namespace

void fill_seal(std::string& bytes, std::string_view opening) {
  bytes.replace(bytes.find(opening) + opening.size(), blank_seal.size(),
                digits_of(extend_checksum(0, bytes)));
}

bool has_intact_seal(std::string_view bytes, std::string_view opening) {
  const size_t found = bytes.find(opening);
  if (found == std::string_view::npos) return false;
  const std::string_view rest = bytes.substr(found + opening.size());
  if (rest.size() < blank_seal.size()) return false;
  uint32_t checksum = 0;
  for (const std::string_view part :
       {bytes.substr(0, found + opening.size()), blank_seal, rest.substr(blank_seal.size())})
    checksum = extend_checksum(checksum, part);
  return rest.starts_with(digits_of(checksum));
}

uint32_t checksum_of_file(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  std::array<char, 1 << 16> piece{};
  uint32_t checksum = 0;
  while (file.read(piece.data(), piece.size()).gcount() > 0)
    checksum = extend_checksum(checksum, std::span(piece).first(file.gcount()));
  return checksum;
}

void stamp_file(const Path& path, std::string_view role,
                std::initializer_list<uint32_t> checksums) {
  const std::string stamp = fmt::format("{} {:08x}", role, fmt::join(checksums, " "));
  setxattr(path.c_str(), stamp_attribute, stamp.data(), stamp.size(), 0);  // not every system can
}

std::optional<bool> has_intact_stamp(const Path& path, std::string_view role) {
  std::array<char, 64> room{};
  const ssize_t length = getxattr(path.c_str(), stamp_attribute, room.data(), room.size());
  // Some file systems report a missing attribute, and refuse only to change one.
  const bool is_missing = length < 0 && errno == ENODATA;
  if (is_missing) setxattr(path.c_str(), stamp_attribute, "", 0, XATTR_REPLACE);
  if (length < 0) return errno == ENOTSUP ? std::nullopt : std::optional(false);
  const std::string_view stamp(room.data(), length);
  return stamp.starts_with(role) &&
         stamp.find(digits_of(checksum_of_file(path))) != std::string_view::npos;
}

}  // namespace convoy::detail
