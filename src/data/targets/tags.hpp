// The kind of target that is any number of labels for each sample.
#pragma once

#include "data/targets/targets.hpp"

namespace convoy::detail {

struct CONVOY_EXPORT Tags {
  static constexpr TargetKind kind = TargetKind::tags;

  std::vector<std::string> names;
  /// For each sample, its places in `names`, ascending.
  std::vector<std::vector<int64_t>> sets;

  /// With the names in natural order.
  static Tags from_texts(const std::vector<std::vector<std::string>>& texts);
  static Tags from_labels(const Labels& labels);

  [[nodiscard]] bool empty() const { return sets.empty(); }
  [[nodiscard]] Tags select(const std::vector<int64_t>& samples) const;
  [[nodiscard]] uint64_t digest(int64_t sample) const;
  [[nodiscard]] uint32_t checksum(uint32_t before) const;
  /// Each sample's rarest tag, so that rare tags come to lie on both sides of a split.
  [[nodiscard]] Labels strata() const;
  [[nodiscard]] std::vector<int64_t> counts() const;
  /// A label for each combination of tags that occurs.
  [[nodiscard]] Labels combinations() const;
};

}  // namespace convoy::detail
