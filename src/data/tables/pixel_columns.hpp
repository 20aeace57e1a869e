// Tables whose rows are pictures: a column for each pixel, or one cell of them all.
#pragma once

#include "data/samples.hpp"
#include "data/tables/column_names.hpp"
#include "data/tables/target_column.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

struct PixelColumns {
  /// In the order of the pixels; only one where a cell lists them.
  std::vector<int64_t> places;
  Size2 size;
  int64_t channels = 1;

  /// That a row has all its pixels.
  [[nodiscard]] RowCheck check(const Table& table) const;
  /// Of rows that have passed the check.
  [[nodiscard]] PictureSet read(const Table& table, const std::vector<int64_t>& rows,
                                std::optional<PixelLevels> levels) const;
};

/// Among the columns that have no role yet.
std::optional<PixelColumns> find_pixel_columns(const Table& table, const ChosenRoles& roles);

}  // namespace convoy::detail
