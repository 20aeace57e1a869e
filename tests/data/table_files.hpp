// What the tests of tables share.
#pragma once

#include <fmt/format.h>

#include "data/tables/table_format.hpp"
#include "support/testing.hpp"

namespace convoy::detail {

/// A suite that writes tables into a folder of its own.
class WithTableFiles : public testing::Test {
 protected:
  Path write(std::string_view name, std::string_view contents) {
    const Path path = folder_ / name;
    create_directories(path.parent_path());
    write_file(path, contents);
    return path;
  }
  Table table_of(std::string_view contents, const TableHints& hints = {}) {
    return read_table(write("t.csv", contents), hints);
  }

  static TableFormat format_of(const Table& table, const ColumnChoices& choices,
                               Warnings& warnings) {
    TableFormat format = TableFormat::with_roles(table, choices, warnings);
    format.measure(table, warnings);
    return format;
  }
  /// As the network gets them.
  static std::vector<float> inputs_of(const TableFormat& format, const Table& table,
                                      Warnings& warnings) {
    return format.expander(Device::cpu())(format.encode(table, warnings)).to_values();
  }

  /// A header, and a line for each number below `count`.
  static std::string lines(std::string header, int count, const auto& line_of) {
    for (int i = 0; i < count; ++i) header += "\n" + line_of(i);
    return header;
  }
  /// Matches a list of one message.
  static auto just(const std::string& text) {
    return testing::ElementsAre(testing::HasSubstr(text));
  }

 private:
  test::ScratchFolder folder_;
};

}  // namespace convoy::detail
