// Finds the labels of some data among the classes of a model.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "convoy/tensor.hpp"
#include "data/targets/targets.hpp"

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

/// "0", "1" and so on.
std::vector<std::string> numbered_classes(int64_t count);
/// Whether each name is a whole number from 0 up.
bool are_all_places(const std::vector<std::string>& names);

/// For each label, its place among the classes, or -1. Classes are matched by name. Numbered labels
/// stand for places if the classes have real names.
std::vector<int64_t> match_classes(const std::vector<std::string>& labels,
                                   const std::vector<std::string>& classes);

/// Throws for labels that are numbered from 1, each of which would be taken for the next class.
void refuse_numbers_from_one(const std::vector<std::string>& labels,
                             const std::vector<std::string>& classes);

/// As `match_classes`, but throws for a label that is not among the classes.
std::vector<int64_t> require_classes(const std::vector<std::string>& labels,
                                     const std::vector<std::string>& classes,
                                     std::string_view origin);

/// i64[N]: the place of each sample's label among the classes, which must have them all.
Tensor labels_among(const Labels& labels, const std::vector<std::string>& classes,
                    std::string_view origin);

}  // namespace convoy::detail
