#pragma once

#include "data/samples.hpp"

namespace convoy::detail {

/// By its suffix, in either case.
bool is_named_like_a_table(const Path& path);

/// Reads a table of inputs or, if a column names picture files, a list of those with their targets;
/// or pictures, if it holds their pixels.
Samples read_samples_of(const Table& whole, const ReadOptions& given);
Samples read_table_samples(const Path& path, const ReadOptions& options);

}  // namespace convoy::detail
