// Which files an output may replace: only those that Convoy wrote in the same role.
#pragma once

#include <sys/types.h>
#include <map>
#include <vector>
#include "base/files.hpp"
#include "data/pictures/picture_set.hpp"

namespace convoy::detail {

/// Labels are meant to be corrected, so no file of them counts as Convoy's own, even an empty one.
enum class Role : uint8_t { model, checkpoint, onnx, report, log, answers, picture, video, labels };

/// The first line of a detector's answers in CSV.
inline constexpr std::string_view boxes_header =
    "filename,width,height,class,xmin,ymin,xmax,ymax,score\n";

inline constexpr std::string_view npy_magic = "\x93NUMPY";

CONVOY_EXPORT std::string_view to_string(Role role);

/// Whether nothing of the user's is there: no file, an empty one, or Convoy's own in that role.
CONVOY_EXPORT bool is_replaceable(const Path& path, Role role);

/// Throws a UsageError, which ends with `remedy`, unless it is.
CONVOY_EXPORT void require_replaceable(const Path& path, Role role,
                                       std::string_view remedy = "give --force to replace it");

/// The right to write a file, which one command has at a time. The kernel takes it back however
/// the process ends, and it leaves nothing on the disk.
class CONVOY_EXPORT OutputClaim {
 public:
  /// Throws unless the file can be written, is replaceable or forced, and is not claimed already.
  OutputClaim(const Path& path, Role role, bool force);
  ~OutputClaim();
  OutputClaim(const OutputClaim&) = delete;
  OutputClaim& operator=(const OutputClaim&) = delete;

 private:
  int folder_ = -1;
};

/// The files that a command's outputs would replace, under whichever name or link.
class CONVOY_EXPORT ReplacedFiles {
 public:
  explicit ReplacedFiles(const std::vector<Path>& outputs);

  /// Throws a UsageError if an input is among them.
  void require_kept(const Path& input) const;
  void require_kept(const std::vector<Path>& inputs) const;
  void require_kept(const PictureSet& inputs) const;

 private:
  std::map<std::pair<dev_t, ino_t>, Path> outputs_;
};

}  // namespace convoy::detail
