// The kinds of target that are a row for each sample. Each has the members of Labels, through which
// samples are selected, known by their contents and split.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "convoy/export.h"

namespace convoy::detail {

enum class TargetKind : uint8_t {
  any,  ///< Labels for text and for a few whole numbers, and otherwise numbers.
  labels,
  numbers,
  tags,
  boxes,
  none,  ///< The inputs alone are wanted, so targets need not exist.
};

struct CONVOY_EXPORT Labels {
  static constexpr TargetKind kind = TargetKind::labels;

  /// The distinct labels, in natural order: "2" comes before "10".
  std::vector<std::string> names;
  /// For each sample, its place in `names`.
  std::vector<int64_t> indices;

  static Labels from_texts(const std::vector<std::string>& texts);
  static Labels from_numbers(const std::vector<int64_t>& numbers);

  [[nodiscard]] bool empty() const { return indices.empty(); }
  [[nodiscard]] Labels select(const std::vector<int64_t>& samples) const;
  /// Of one sample's target, whatever the others are.
  [[nodiscard]] uint64_t digest(int64_t sample) const;
  /// Of all the targets in their order, continuing from `before`.
  [[nodiscard]] uint32_t checksum(uint32_t before) const;
  /// The groups of samples of which a hold-out takes equal shares. Empty if there is only one.
  [[nodiscard]] Labels strata() const { return *this; }
  [[nodiscard]] std::vector<int64_t> counts() const;
  /// Composes the names, and joins those that are then the same. The names of folders may be any
  /// bytes: those that are not UTF-8 are decoded from `encoding`, if there is one.
  void normalize(const std::optional<std::string>& encoding);
};

struct Numbers {
  static constexpr TargetKind kind = TargetKind::numbers;

  /// One for each number that a sample has.
  std::vector<std::string> names;
  /// Finite, and sample by sample.
  std::vector<double> values;

  [[nodiscard]] bool empty() const { return values.empty(); }
  [[nodiscard]] Numbers select(const std::vector<int64_t>& samples) const;
  [[nodiscard]] uint64_t digest(int64_t sample) const;
  [[nodiscard]] uint32_t checksum(uint32_t before) const;
  [[nodiscard]] static Labels strata() { return {}; }
};

/// Orders runs of digits by their value, and everything else by its bytes.
bool precedes_naturally(const std::string& a, const std::string& b);

/// Whether numeric targets are better taken for classes: whole numbers, of which few differ.
bool look_like_labels(const std::vector<double>& values);

}  // namespace convoy::detail
