#pragma once

#include <string>
#include <vector>

#include "data/files.hpp"

namespace convoy::detail {

struct TextFile {
  /// In UTF-8, without a byte-order mark.
  std::string text;
  /// Whether it had no such mark and was not UTF-8, so that Windows-1252 was assumed.
  bool is_encoding_assumed = false;
};

/// Reads text, which gzip may have compressed.
TextFile read_text_file(const Path& path);

/// One on each line. Throws if there is none.
std::vector<std::string> read_names(const Path& file);

}  // namespace convoy::detail
