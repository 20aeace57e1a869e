#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace convoy::detail {

/// Finds a label or a category among those of a model, however its accents or its number are
/// written.
class NameIndex {
 public:
  explicit NameIndex(const std::vector<std::string>& names);

  /// The place of the same name or, failing that, of the only one with the same value.
  [[nodiscard]] std::optional<int64_t> find(const std::string& name) const;

 private:
  std::unordered_map<std::string, int64_t> by_name_;
  std::unordered_multimap<std::string, int64_t> by_value_;
};

}  // namespace convoy::detail
