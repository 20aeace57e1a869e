// Whole files, with errors that name the file and the cause.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace convoy::detail {

using Path = std::filesystem::path;

/// Throws unless the path is a regular file that can be read.
void require_readable(const Path& path);
std::string read_file(const Path& path);

/// Throws unless `write_file` could write there. It leaves nothing behind.
void require_writable(const Path& path);
/// The file appears whole or not at all, and a failure leaves an earlier one as it was.
void write_file(const Path& path, std::string_view contents);

/// Throws if `output` is the same file as `input`.
void require_distinct(const Path& output, const Path& input);

}  // namespace convoy::detail
