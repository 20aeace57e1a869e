#include "data/layouts/zip.hpp"

#include <zip.h>

#include <algorithm>

#include "base/errors.hpp"

namespace convoy::detail {
namespace {

std::shared_ptr<zip_t> open_zip(const Path& path) {
  require_readable(path);
  int error = 0;
  if (zip_t* archive = zip_open(path.c_str(), ZIP_RDONLY, &error)) return {archive, zip_discard};
  fail("cannot read {}: it is {}", path.string(),
       first_bytes(path, 2) == "PK" ? "truncated or damaged" : "not a zip archive");
}

}  // namespace

std::vector<ZipMember> list_zip(const Path& path) {
  constexpr uint64_t greatest_deflate_ratio = 1032;
  const std::shared_ptr<zip_t> archive = open_zip(path);
  const uint64_t most_bytes = std::filesystem::file_size(path) * greatest_deflate_ratio;
  std::vector<ZipMember> members;
  for (zip_stat_t entry; zip_stat_index(archive.get(), members.size(), 0, &entry) == 0;) {
    if (entry.size > most_bytes) fail("cannot read {}: its directory is damaged", path.string());
    members.push_back({entry.name, entry.index, entry.size});
  }
  return members;
}

ZipReader::ZipReader(const Path& archive, const ZipMember& member)
    : path_(archive), name_(member.name), unread_(member.bytes), archive_(open_zip(archive)) {
  zip_file_t* file = zip_fopen_index(archive_.get(), member.index, 0);
  if (file == nullptr) refuse(zip_strerror(archive_.get()));
  file_ = {file, zip_fclose};
}

void ZipReader::read(void* to, uint64_t bytes) {
  constexpr uint64_t most_at_once = 1 << 26;  // libzip inflates with 32-bit counts
  for (uint64_t done = 0; done < bytes;) {
    const zip_int64_t count =
        zip_fread(file_.get(), static_cast<char*>(to) + done, std::min(bytes - done, most_at_once));
    if (count <= 0) refuse("it is damaged");
    done += count;
  }
  unread_ -= bytes;
  // libzip compares the checksum only once a read finds the end.
  if (char beyond = 0; unread_ == 0 && zip_fread(file_.get(), &beyond, 1) != 0)
    refuse("it is damaged");
}

void ZipReader::refuse(std::string_view reason) const {
  fail("cannot read {} in {}: {}", name_, path_.string(), reason);
}

}  // namespace convoy::detail
