#include "data/tables/text_file.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/tables/cell.hpp"

namespace convoy::detail {
namespace {

std::string read_unzipped(const Path& path) {
  require_readable(path);
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) fail<FileError>("cannot open {}", path.string());
  std::string bytes;
  bytes.reserve(std::filesystem::file_size(path));
  std::array<char, 1 << 15> chunk;
  while (const size_t got = gzfread(chunk.data(), 1, chunk.size(), file.get())) {
    bytes.append(chunk.data(), got);
  }
  int status = Z_OK;
  gzerror(file.get(), &status);
  if (status == Z_ERRNO) fail<FileError>("cannot read {}", path.string());
  if (status != Z_OK) {
    fail("{}: its gzip data is {}", path.string(), status == Z_BUF_ERROR ? "truncated" : "damaged");
  }
  return bytes;
}

constexpr std::string_view utf8_mark = "\xef\xbb\xbf";

/// The encoding that a byte-order mark declares, or null.
const char* declared_encoding(std::string_view bytes) {
  if (bytes.starts_with(utf8_mark)) return "UTF-8";
  if (bytes.starts_with({"\xff\xfe\0\0", 4})) return "UTF-32LE";
  if (bytes.starts_with({"\0\0\xfe\xff", 4})) return "UTF-32BE";
  if (bytes.starts_with("\xff\xfe")) return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff")) return "UTF-16BE";
  return nullptr;
}

/// The line on which the text ends, whether its lines end in LF, CRLF or CR.
int64_t last_line_of(std::string_view text) {
  return 1 + std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
}

}  // namespace

std::string read_text_file(const Path& path, const std::optional<std::string>& encoding) {
  const std::string bytes = read_unzipped(path);
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("\xd0\xcf\x11\xe0")) {
    fail("{} is a workbook or an archive, not text; save the table as CSV", path.string());
  }
  const char* declared = declared_encoding(bytes);
  const std::string name = declared != nullptr ? declared : encoding.value_or("UTF-8");
  auto [text, is_whole] = decode(bytes, name);
  const std::string_view remedy =
      declared != nullptr
          ? "save the file again, in UTF-8"
          : "save the file in UTF-8, or name its encoding, as in --encoding windows-1252";
  if (const size_t zero = text.find('\0'); zero != std::string::npos) {
    fail<EncodingError>("{}, line {}: it has a zero byte, as no text in {} does; {}", path.string(),
                        last_line_of({text.data(), zero}), name, remedy);
  }
  if (!is_whole)
    fail<EncodingError>("{}, line {}: it is not text in {}; {}", path.string(), last_line_of(text),
                        name, remedy);
  if (text.starts_with(utf8_mark)) text.erase(0, utf8_mark.size());
  return std::move(text);
}

std::string start_of_text_file(const Path& path, size_t bytes) {
  std::string start = first_bytes(path, bytes);
  if (const char* declared = declared_encoding(start)) start = decode(start, declared).text;
  return start.starts_with(utf8_mark) ? start.substr(utf8_mark.size()) : start;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(trimmed(text.substr(0, end)));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  return lines;
}

std::vector<std::string> read_names(const Path& file, const std::optional<std::string>& encoding) {
  const std::string text = read_text_file(file, encoding);
  std::vector<std::string> names;
  for (const std::string_view name : lines_of(text)) {
    if (!name.empty()) names.push_back(composed(name));
  }
  if (names.empty()) fail<UsageError>("{} has no names", file.string());
  return names;
}

}  // namespace convoy::detail
