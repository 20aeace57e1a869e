#pragma once

#include <string>
#include <string_view>

namespace convoy::detail {

/// `text` as one cell of a CSV file. What a spreadsheet would take for a formula gets an apostrophe
/// in front; a plain number such as -1 stays as it is.
std::string csv_cell(std::string_view text);

}  // namespace convoy::detail
