#pragma once

#include <memory>
#include <string>
#include <vector>

#include "convoy/tensor.hpp"
#include "data/files.hpp"

namespace convoy::detail {

/// Rows of cells under named columns, as they were written. Copies are cheap.
class Table {
 public:
  Table() = default;
  /// From f32 or f64 [N, F] on the CPU, in which NaN is an empty cell. It has no header.
  Table(std::string source, const Tensor& numbers);

  [[nodiscard]] int64_t count() const;
  [[nodiscard]] bool empty() const { return count() == 0; }
  /// The columns' names. Without a header they are "1", "2" and so on.
  [[nodiscard]] const std::vector<std::string>& names() const;
  [[nodiscard]] Table select(const std::vector<int64_t>& rows) const;
  /// A CRC-32 of its cells, whatever the file's dialect.
  [[nodiscard]] uint32_t fingerprint() const;
};

/// Reads CSV or TSV.
Table read_table(const Path& path);

}  // namespace convoy::detail
