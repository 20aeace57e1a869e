// What the names of files, folders and arrays say.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"

namespace convoy::detail {

enum class Part : uint8_t { train, val, test };
CONVOY_EXPORT std::string_view to_string(Part part);

using NameWords = std::vector<std::string>;

/// In lower case: "X_train", "x-train" and "xTrain" all give x, train.
NameWords words_of(std::string_view name);
bool has_any(const NameWords& words, std::initializer_list<std::string_view> wanted);
/// The part that the words name. If they name several, the last counts.
std::optional<Part> part_named_in(const NameWords& words);
/// The words that name no part.
NameWords without_parts(NameWords words);

/// Whether it is something that systems and archivers leave beside people's files.
bool is_hidden(std::string_view name);

}  // namespace convoy::detail
