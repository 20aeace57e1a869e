#include "model/outputs.hpp"

#include <sys/stat.h>

#include "base/errors.hpp"

namespace convoy::detail {
namespace {

/// The same for every name and link of one file.
std::optional<std::pair<dev_t, ino_t>> identity_of(const Path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return std::pair(status.st_dev, status.st_ino);
}

}  // namespace

ReplacedFiles::ReplacedFiles(const std::vector<Path>& outputs) {
  for (const Path& output : outputs) {
    if (const auto identity = identity_of(output)) outputs_.emplace(*identity, output);
  }
}

void ReplacedFiles::require_kept(const Path& input) const {
  const auto identity = outputs_.empty() ? std::nullopt : identity_of(input);
  if (identity && outputs_.contains(*identity))
    fail<UsageError>("writing {} would replace an input", outputs_.at(*identity).string());
}

void ReplacedFiles::require_kept(const std::vector<Path>& inputs) const {
  for (const Path& input : inputs) require_kept(input);
}

void ReplacedFiles::require_kept(const PictureSet& inputs) const {
  if (outputs_.empty() || inputs.is_array()) return;
  for (int64_t i = 0; i < inputs.count(); ++i) require_kept(Path(inputs.name(i)));
}

}  // namespace convoy::detail
