#include "data/tables/target_column.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace convoy::detail {

std::vector<int64_t> sound_rows(const Table& table, const std::vector<RowCheck>& checks,
                                bool skip_bad, std::vector<Skipped>& skipped) {
  std::vector<int64_t> rows;
  std::string first_fault;
  for (int64_t row = 0; row < table.count(); ++row) {
    const auto passes = [&](const RowCheck& check) {
      const std::optional<std::string> fault = check.fault(row);
      if (!fault) return true;
      if (first_fault.empty()) first_fault = table.place(row, check.column) + ": " + *fault;
      skipped.push_back({table.place(row), *fault, true});
      return false;
    };
    if (std::ranges::all_of(checks, passes)) rows.push_back(row);
  }
  if (rows.empty()) fail("{}; no row of the table is usable", first_fault);
  if (!first_fault.empty() && !skip_bad) {
    fail("{}; --skip-bad leaves out such rows, {} of {}", first_fault,
         table.count() - std::ssize(rows), table.count());
  }
  return rows;
}

}  // namespace convoy::detail
