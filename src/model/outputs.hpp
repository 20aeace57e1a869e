// Which files an output may replace: only those that Convoy wrote in the same role.
#pragma once

#include "data/files.hpp"

namespace convoy::detail {

enum class Role : uint8_t { model, checkpoint, onnx, report, log, answers, picture };

std::string_view to_string(Role role);

/// What opens the seal in each format that has one.
inline constexpr std::string_view safetensors_seal = R"("convoy.crc32":")";
inline constexpr std::string_view onnx_seal = "convoy.crc32\x12\x08";
inline constexpr std::string_view report_seal = R"(<meta name="convoy.crc32" content=")";

/// Whether nothing of the user's is there: no file, an empty one, or Convoy's own in that role.
bool is_replaceable(const Path& path, Role role);

/// Throws a UsageError, which ends with `remedy`, unless it is.
void require_replaceable(const Path& path, Role role,
                         std::string_view remedy = "give --force to replace it");

/// The right to write a file, which one command has at a time. The kernel takes it back however
/// the process ends, and it leaves nothing on the disk.
class OutputClaim {
 public:
  /// Throws unless the file can be written, is replaceable or forced, and is not claimed already.
  OutputClaim(const Path& path, Role role, bool force);
  ~OutputClaim();
  OutputClaim(const OutputClaim&) = delete;
  OutputClaim& operator=(const OutputClaim&) = delete;

 private:
  int folder_ = -1;
};

}  // namespace convoy::detail
