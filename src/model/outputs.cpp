#include "model/outputs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/checksum.hpp"
#include "base/errors.hpp"
#include "data/pictures/picture.hpp"
#include "model/safetensors.hpp"

namespace convoy::detail {
namespace {

namespace fs = std::filesystem;

bool contains(std::string_view bytes, std::string_view part) {
  return bytes.find(part) != std::string_view::npos;
}

bool holds_own_model(const Path& path) {
  const std::vector<std::string> keys = safetensors_keys(path);
  return std::ranges::count(keys, "convoy.version") > 0 &&
         std::ranges::count(keys, "convoy.run") == 0 &&
         has_intact_seal(read_file(path), safetensors_seal);
}

/// By its header alone, since a damaged one is there to be given up.
bool holds_own_checkpoint(const Path& path) {
  const std::vector<std::string> keys = safetensors_keys(path);
  return keys.empty() ? contains(first_bytes(path, 64), R"({"__metadata__":{"convoy.)")
                      : std::ranges::count(keys, "convoy.run") > 0;
}

/// Exports and reports of format 1 have no seal, but have `old_sign`.
bool is_sealed_or_old(const Path& path, std::string_view seal, std::string_view old_sign) {
  const std::string bytes = read_file(path);
  return contains(bytes, seal) ? has_intact_seal(bytes, seal) : contains(bytes, old_sign);
}

/// Where the file system keeps no stamps, only a file's beginning can tell.
bool is_stamped(const Path& path, Role role, std::initializer_list<std::string_view> beginnings) {
  const auto begins = [start = first_bytes(path, 64)](std::string_view beginning) {
    return start.starts_with(beginning);
  };
  return std::ranges::any_of(beginnings, begins) &&
         has_intact_stamp(path, to_string(role)).value_or(true);
}

bool holds_own(const Path& path, Role role) {
  switch (role) {
    case Role::model: return holds_own_model(path);
    case Role::checkpoint: return holds_own_checkpoint(path);
    case Role::onnx:
      return contains(first_bytes(path, 16), "Convoy") && is_sealed_or_old(path, onnx_seal,
                                                                           "convoy.version\x12\x01"
                                                                           "1");
    case Role::report:
      return first_bytes(path, 16).starts_with("<!DOCTYPE html>") &&
             is_sealed_or_old(path, report_seal, "</h1><p>Trained by Convoy, and scored on ");
    case Role::log: return is_stamped(path, role, {R"({"epoch":)"});
    case Role::answers:
      // Anybody's array begins alike.
      if (first_bytes(path, npy_magic.size()) == npy_magic)
        return has_intact_stamp(path, to_string(role)).value_or(false);
      return is_stamped(path, role,
                        {"input,label,score", "input,value", "input,frame,time,",
                         "filename,frame,time,", R"({"input":")", boxes_header});
    case Role::picture: return holds_own_picture(path);
    case Role::video: return has_intact_stamp(path, to_string(role)).value_or(false);
    case Role::labels: return false;
  }
  return false;
}

}  // namespace

std::string_view to_string(Role role) {
  constexpr std::array names{"model",   "checkpoint", "export", "report", "log",
                             "answers", "picture",    "video",  "labels"};
  return names.at(static_cast<size_t>(role));
}

bool is_replaceable(const Path& path, Role role) {
  std::error_code absent;
  // Whoever writes refuses what is no regular file.
  if (!fs::is_regular_file(path, absent)) return true;
  return (role != Role::labels && fs::is_empty(path, absent)) || holds_own(path, role);
}

void require_replaceable(const Path& path, Role role, std::string_view remedy) {
  if (is_replaceable(path, role)) return;
  if (role == Role::labels)
    fail<UsageError>("{} exists, and may hold labels; {}", path.string(), remedy);
  fail<UsageError>("{} exists, and is not Convoy's own {}, or has been edited; {}", path.string(),
                   to_string(role), remedy);
}

OutputClaim::OutputClaim(const Path& path, Role role, bool force) {
  require_writable(path);
  if (!force) require_replaceable(path, role);
  // The file itself is replaced, so the lock is on a byte of its folder that its name picks. A
  // folder takes shared locks only: this takes one, and then looks for another.
  const Path target = fs::weakly_canonical(fs::absolute(path));
  folder_ = open(target.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  struct flock lock{.l_type = F_RDLCK,
                    .l_whence = SEEK_SET,
                    .l_start = extend_checksum(0, target.filename().native()),
                    .l_len = 1};
  if (fcntl(folder_, F_OFD_SETLK, &lock) != 0) return;  // not every file system has locks
  lock.l_type = F_WRLCK;
  if (fcntl(folder_, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return;
  close(folder_);
  fail<FileError>("cannot write {}: another command is at work on it", path.string());
}

OutputClaim::~OutputClaim() { close(folder_); }

}  // namespace convoy::detail
