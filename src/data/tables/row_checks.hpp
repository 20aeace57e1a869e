#pragma once

#include <functional>

#include "data/samples.hpp"

namespace convoy::detail {

/// Something that a row needs in one column. `fault` says why the row lacks it, if it does.
struct RowCheck {
  int64_t column;
  std::function<std::optional<std::string>(int64_t row)> fault;
};

/// The rows that pass every check. Any other is an error or, with `skip_bad`, joins `skipped`.
std::vector<int64_t> sound_rows(const Table& table, const std::vector<RowCheck>& checks,
                                bool skip_bad, std::vector<Skipped>& skipped);

}  // namespace convoy::detail
