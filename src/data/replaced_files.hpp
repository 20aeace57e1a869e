#pragma once

#include <sys/types.h>

#include <map>
#include <vector>

#include "data/files.hpp"
#include "data/picture_set.hpp"

namespace convoy::detail {

/// The files that a command's outputs would replace, under whichever name or link.
class ReplacedFiles {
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
