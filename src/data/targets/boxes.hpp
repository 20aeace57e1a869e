// The kind of target that is any number of labelled boxes for each picture.
#pragma once

#include "data/targets/targets.hpp"
#include "ops/box_geometry.hpp"

namespace convoy::detail {

struct LabelledBox {
  /// A score neither asks for a difficult box nor minds one that is found. A crowd's box holds many
  /// objects, of which none is asked for.
  enum class Kind : uint8_t { plain, difficult, crowd };

  /// In the upright picture's own pixels, within the picture, and not empty.
  Box box;
  /// Its place among the names.
  int32_t label = 0;
  Kind kind = Kind::plain;
};

struct CONVOY_EXPORT Boxes {
  static constexpr TargetKind kind = TargetKind::boxes;

  std::vector<std::string> names;
  /// For each sample. A picture without any shows only background.
  std::vector<std::vector<LabelledBox>> sets;
  /// The number by which the data's own files know each class, such as COCO's id of a category.
  /// Empty if they have only names.
  std::vector<int64_t> ids = {};

  [[nodiscard]] bool empty() const { return sets.empty(); }
  [[nodiscard]] Boxes select(const std::vector<int64_t>& samples) const;
  [[nodiscard]] uint64_t digest(int64_t sample) const;
  [[nodiscard]] uint32_t checksum(uint32_t before) const;
  /// Each sample's rarest class, so that rare classes come to lie on both sides of a split.
  [[nodiscard]] Labels strata() const;
  /// Of each class's plain boxes.
  [[nodiscard]] std::vector<int64_t> counts() const;
};

}  // namespace convoy::detail
