#pragma once

#include <string>
#include <vector>

#include "data/files.hpp"

namespace convoy::detail {

/// A file is not in the encoding that it was read in.
class EncodingError : public Error {
 public:
  using Error::Error;
};

/// Text, which gzip may have compressed, in UTF-8. A byte-order mark beats `encoding`.
std::string read_text_file(const Path& path, const std::optional<std::string>& encoding = {});

/// One on each line. Throws if there is none.
std::vector<std::string> read_names(const Path& file,
                                    const std::optional<std::string>& encoding = {});

}  // namespace convoy::detail
