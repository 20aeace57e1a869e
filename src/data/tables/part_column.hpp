// A column such as `split` or `Usage`, which says to which part each row belongs.
#pragma once

#include "data/layouts/names.hpp"
#include "data/tables/table.hpp"

namespace convoy::detail {

struct PartColumn {
  int64_t column;
  /// For each row. Training and another are among them.
  std::vector<Part> parts;
};

std::optional<PartColumn> find_part_column(const Table& table);

}  // namespace convoy::detail
