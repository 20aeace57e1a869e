// What the words in a picture's path say of its role: whether it is an input or a target.
#pragma once

#include <string_view>

#include "data/layouts/names.hpp"

namespace convoy::detail {

enum class WordKind : uint8_t {
  other,
  number,
  input,       ///< "images", "rgb"
  target,      ///< "mask", "label": it may also name a class.
  annotation,  ///< "gt", "annotations": a target that names no class.
  part,        ///< "train", "query"
  division,    ///< "fold", "batch", "video": some of the data, which a number tells from the rest.
  filler,      ///< "data", "jpeg"
};

/// Finer than `words_of`: numbers stand apart, without leading zeros, and known words that were
/// run together are split. "trainannot_02" gives train, annot, 2.
NameWords tokens_of(std::string_view name);
WordKind kind_of_word(std::string_view token);

bool has_kind(const NameWords& tokens, WordKind kind);
bool names_a_target(const NameWords& tokens);
/// Of the targets, those that give each pixel a class.
bool names_a_mask(const NameWords& tokens);
/// As `part_named_in`, but "trainval" is for training, and "eval", "Tr" and "Ts" count too.
std::optional<Part> part_among_tokens(const NameWords& tokens);
/// Whether a file or a column is named for a record of where pictures come from.
bool is_named_for_records(std::string_view name);
/// Without those that name inputs or targets, and the fillers.
NameWords without_roles(NameWords tokens);

}  // namespace convoy::detail
