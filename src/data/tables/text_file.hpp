// Text files in, and cells of CSV out.
#pragma once

#include <string>
#include <string_view>
#include <vector>
#include "base/files.hpp"

namespace convoy::detail {

/// A file is not in the encoding that it was read in.
class EncodingError : public Error {
 public:
  using Error::Error;
};

/// Text, which gzip may have compressed, in UTF-8. A byte-order mark beats `encoding`.
std::string read_text_file(const Path& path, const std::optional<std::string>& encoding = {});

/// Up to so many of its first bytes, to tell a format by. They are in UTF-8 if a byte-order mark
/// says what they were, and else as they are.
std::string start_of_text_file(const Path& path, size_t bytes);

/// Each without the spaces around it, whether they end in LF, CRLF or CR.
std::vector<std::string_view> lines_of(std::string_view text);

/// One on each line. Throws if there is none.
CONVOY_EXPORT std::vector<std::string> read_names(const Path& file,
                                                  const std::optional<std::string>& encoding = {});

/// `text` as one cell of a CSV file. What a spreadsheet would take for a formula gets an apostrophe
/// in front; a plain number such as -1 stays as it is.
CONVOY_EXPORT std::string csv_cell(std::string_view text);

}  // namespace convoy::detail
