// Cells that list tags: "beach, palm tree", "beach sunset", "['beach']" or "[1, 0, 1]".
#pragma once

#include <set>

#include "data/tables/column_survey.hpp"
#include "data/targets/tags.hpp"

namespace convoy::detail {

/// Where a column has any of these, spaces are a part of its names.
inline constexpr std::string_view list_separators = ",;|";

/// The pieces of a cell, without the brackets and quotes of a list.
std::vector<std::string> pieces_of(std::string_view cell, std::string_view separators);

/// How often each text occurs, as it is written: "1,2" may be two tags, and no number.
CategoryCounts count_texts(const Table& table, int64_t column);

/// The different ways in which some cells combine their pieces.
class Combinations {
 public:
  Combinations(const CategoryCounts& cells, std::string_view separators);

  [[nodiscard]] bool has_several() const { return !lengths_.empty() && *lengths_.rbegin() > 1; }
  [[nodiscard]] bool has_recurring_piece() const;
  /// How many are made of pieces that also stand alone.
  [[nodiscard]] size_t count_joins() const;
  /// Whether the pieces may combine freely, and whether they do so too freely for the words of
  /// names such as "apple scab" and "apple rust".
  [[nodiscard]] bool may_be_free() const { return outnumber_pieces(1); }
  [[nodiscard]] bool are_plainly_free() const { return outnumber_pieces(by_spaces_ ? 2 : 1); }

 private:
  [[nodiscard]] bool outnumber_pieces(size_t factor) const;

  bool by_spaces_;
  std::set<std::vector<std::string>> all_;
  std::set<size_t> lengths_;
  /// For each piece, the combinations that have it.
  std::map<std::string, int64_t> uses_;
};

/// Whether each cell is a list of 0 and 1 of one length, and they are not one-hot.
bool are_multi_hot(const CategoryCounts& cells);

/// The tags that each cell lists. The `known` ones show how names are written. Warnings begin with
/// `place`.
CONVOY_EXPORT Tags tags_in_cells(const std::vector<std::string>& cells,
                                 const std::vector<std::string>& known, std::string_view place,
                                 Warnings& warnings);

}  // namespace convoy::detail
