#include "data/tables/target_column.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/layouts/names.hpp"
#include "data/tables/column_survey.hpp"
#include "data/tables/picture_list.hpp"
#include "data/tables/tag_columns.hpp"

namespace convoy::detail {
namespace {

using Doubt = std::optional<std::string>;

std::string without_digits(std::string name) {
  std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  return name;
}

class TargetInspector {
 public:
  TargetInspector(const Table& table, const ChosenRoles& roles, int64_t target,
                  std::optional<int64_t> pictures)
      : table_(table),
        target_(target),
        pictures_(pictures),
        is_text_(kind_of_column(table, target) == ColumnKind::text) {
    for (int64_t column = 0; column < table.width(); ++column) {
      if (column != target && !roles[column]) others_.push_back(column);
    }
  }

  [[nodiscard]] Doubt doubt(bool are_tags) const {
    using Self = TargetInspector;
    if (Doubt found = first_of({&Self::several_rows_for_a_picture, &Self::lists_of_numbers}))
      return found;
    if (Doubt found = are_tags ? std::nullopt : several_in_a_cell()) return found;
    if (is_named_for_targets(table_, target_)) return std::nullopt;
    if (are_tags) return likelier_column();
    return first_of({&Self::coordinates, &Self::flags, &Self::likelier_column,
                     &Self::end_of_a_series, &Self::bookkeeping});
  }

  [[nodiscard]] std::optional<int64_t> evident() const {
    std::vector<int64_t> found;
    std::ranges::copy_if(others_, std::back_inserter(found),
                         [&](int64_t column) { return is_likelier(column); });
    if (found.empty() && end_of_a_series())
      std::ranges::copy_if(others_, std::back_inserter(found),
                           [&](int64_t column) { return is_outside_the_series(column); });
    const bool is_sure = found.size() == 1 && (pictures_ || is_first(found[0]));
    return is_sure ? std::optional(found[0]) : std::nullopt;
  }

 private:
  using Sign = Doubt (TargetInspector::*)() const;
  [[nodiscard]] Doubt first_of(std::initializer_list<Sign> signs) const {
    for (const Sign sign : signs) {
      if (Doubt found = (this->*sign)()) return found;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string name_of(int64_t column) const {
    return excerpt(table_.names()[column]);
  }
  [[nodiscard]] NameWords words_in(int64_t column) const {
    return words_of(without_digits(table_.names()[column]));
  }

  [[nodiscard]] bool is_first(int64_t column) const {
    return column == 0 || (column == 1 && is_named_like_an_identifier(table_, 0));
  }

  [[nodiscard]] Doubt several_rows_for_a_picture() const {
    if (!pictures_) return std::nullopt;
    std::map<std::string, int64_t> first_rows;
    std::vector<int64_t> further;
    for (int64_t row = 0; row < table_.count(); ++row) {
      const int64_t first = first_rows.emplace(table_.text(row, *pictures_), row).first->second;
      const auto differs = [&](int64_t column) {
        return table_.text(row, column) != table_.text(first, column);
      };
      const auto describes = [&](int64_t column) {
        return differs(column) && !is_named_like_an_identifier(table_, column);
      };
      if (differs(target_) || std::ranges::any_of(others_, describes)) further.push_back(row);
    }
    // A few pictures that were labelled twice are only noise.
    if (further.size() < 2 || 20 * std::ssize(further) < table_.count()) return std::nullopt;
    return fmt::format(
        "it has several rows for a picture such as {}, as a table of boxes or tags has",
        excerpt(table_.text(further.front(), *pictures_)));
  }

  [[nodiscard]] Doubt lists_of_numbers() const {
    if (!is_text_) return std::nullopt;
    const CategoryCounts labels = count_categories(table_, target_);
    const auto is_series = [](const auto& label) {
      const std::vector<std::string> pieces = pieces_of(label.first, " ,;()[]'\"");
      return pieces.size() >= 4 && std::ranges::all_of(pieces, spells_number);
    };
    if (2 * std::ranges::count_if(labels, is_series) <= std::ssize(labels)) return std::nullopt;
    return fmt::format("the cells of {} hold lists of numbers, such as boxes or masks",
                       name_of(target_));
  }

  [[nodiscard]] Doubt several_in_a_cell() const {
    if (table_.is_array()) return std::nullopt;
    const bool has_words = table_.notation(target_).has_words;
    if (!has_words && !is_named_for_lists(table_, target_)) return std::nullopt;
    const CategoryCounts cells = count_texts(table_, target_);
    const Combinations items(cells, ",;|/+");
    const bool has_items = has_words ? is_text_ && items.may_be_free() : items.count_joins() > 1;
    if (!has_items && !Combinations(cells, " ").may_be_free()) return std::nullopt;
    return fmt::format("the cells of {} may hold several tags each", name_of(target_));
  }

  [[nodiscard]] Doubt coordinates() const {
    const auto is_place = [&](int64_t column) {
      return has_any(words_in(column), {"x", "y", "cx", "cy", "xmin", "ymin", "xmax", "ymax",
                                        "left", "top", "right", "bottom", "bbox"});
    };
    const auto is_corner = [&](int64_t column) {
      return has_any({name_key(table_.names()[column])}, {"xmin", "ymin", "xmax", "ymax"});
    };
    const auto is_numeric = [&](int64_t column) { return table_.number(0, column).has_value(); };
    const bool is_extent = has_any(words_in(target_), {"w", "h", "width", "height"});
    bool found = is_corner(target_) && std::ranges::count_if(others_, is_corner) == 3;
    if (pictures_ && table_.has_header())
      found = (is_place(target_) || is_extent) && std::ranges::any_of(others_, is_place);
    if (pictures_ && !table_.has_header()) found = std::ranges::count_if(others_, is_numeric) >= 3;
    if (!found) return std::nullopt;
    return fmt::format("its last column, {}, stands among the coordinates of boxes or points",
                       name_of(target_));
  }

  [[nodiscard]] Doubt flags() const {
    std::vector<int64_t> columns = others_;
    // A list's tags may stand before the patient or the scene that each picture is of.
    if (!pictures_ || !is_named_like_an_identifier(table_, target_) ||
        are_named_like_tags(table_, target_, target_))
      columns.push_back(target_);
    const std::vector<int64_t> all = last_flag_columns(table_, columns);
    for (int64_t count = 2; count <= std::ssize(all); ++count) {
      const auto other = all.end() - count;
      const bool is_one_hot = are_one_hot(table_, {other, all.end()});
      const bool are_named = are_named_like_tags(table_, *other, all.back());
      // In a table of inputs, columns of 0 and 1 are most often just that.
      if (!is_one_hot && !pictures_ && !are_named) continue;
      return fmt::format("its columns from {} to {} look like {}",
                         name_of(pictures_ && !is_one_hot ? all.front() : *other),
                         name_of(all.back()),
                         is_one_hot ? "one label, spread over a column for each class"
                                    : "a column for each class or tag");
    }
    const auto is_damaged = [&](int64_t column) {
      return !table_.is_array() && table_.notation(column).has_words &&
             last_flag_columns(table_, {column}).empty();
    };
    if (pictures_ && !others_.empty() && holds_mostly_flags(table_, target_) &&
        holds_mostly_flags(table_, others_.back()) &&
        (is_damaged(target_) || is_damaged(others_.back())))
      return fmt::format(
          "{} and {} look like a column for each class or tag, but some cell is neither 0 nor 1",
          name_of(others_.back()), name_of(target_));
    return std::nullopt;
  }

  [[nodiscard]] bool is_likelier(int64_t column) const {
    const bool is_plain =
        has_any({name_key(table_.names()[column])}, {"label", "labels", "target"}) ||
        (pictures_ && has_any(words_in(column), {"labels"}) && lists_tags(table_, column));
    if (is_plain) return true;
    // A class is often an input, such as a ticket's before whether its holder survived.
    return is_named_for_targets(table_, column) && !has_any(words_in(column), {"category"}) &&
           (pictures_ || (is_first(column) && count_categories(table_, target_).size() > 2));
  }

  [[nodiscard]] Doubt likelier_column() const {
    const auto column =
        std::ranges::find_if(others_, [&](int64_t other) { return is_likelier(other); });
    if (column == others_.end()) return std::nullopt;
    return fmt::format("its last column is {}, but {} is named like the target", name_of(target_),
                       name_of(*column));
  }

  [[nodiscard]] bool is_outside_the_series(int64_t column) const {
    return without_digits(table_.names()[column]) != without_digits(table_.names()[target_]) &&
           !looks_like_an_identifier(table_, column, kind_of_column(table_, column));
  }

  /// As pixel783 is, after a label and pixel0 to pixel782.
  [[nodiscard]] Doubt end_of_a_series() const {
    if (!table_.has_header() || (is_text_ && !are_named_like_tags(table_, target_, target_)))
      return std::nullopt;
    const std::string stem = without_digits(table_.names()[target_]);
    const auto is_outside = [&](int64_t column) {
      return without_digits(table_.names()[column]) != stem;
    };
    const auto is_candidate = [&](int64_t column) { return is_outside_the_series(column); };
    const int64_t members = std::ssize(others_) - std::ranges::count_if(others_, is_outside);
    if (stem == table_.names()[target_] || members < (pictures_ ? 1 : 4)) return std::nullopt;
    // Columns that are all numbered, as R numbers them, say nothing.
    if (!pictures_ && std::ranges::none_of(others_, is_candidate)) return std::nullopt;
    return fmt::format("its last column, {}, is only the last of a numbered series",
                       name_of(target_));
  }

  [[nodiscard]] Doubt bookkeeping() const {
    if (is_named_like_an_identifier(table_, target_) &&
        looks_like_an_identifier(table_, target_, kind_of_column(table_, target_)))
      return fmt::format("its last column, {}, looks like an identifier", name_of(target_));
    constexpr int64_t several = 10;
    if (pictures_ && is_text_ && !others_.empty() && table_.count() >= several &&
        !has_picture_suffixes(table_, target_) &&
        std::ssize(count_categories(table_, target_)) == table_.count())
      return fmt::format("its last column, {}, has another text in every row", name_of(target_));
    std::set<std::optional<Part>> parts;
    for (const auto& [label, count] :
         is_text_ ? count_categories(table_, target_) : CategoryCounts())
      parts.insert(label == "dev" ? Part::val : part_named_in(words_of(label)));
    const bool is_named_so =
        has_any({name_key(table_.names()[target_])}, {"fold", "kfold", "split"});
    if (!is_named_so && (parts.size() < 2 || parts.contains(std::nullopt))) return std::nullopt;
    return fmt::format("its last column, {}, names the parts of the data", name_of(target_));
  }

  const Table& table_;
  int64_t target_;
  std::optional<int64_t> pictures_;
  bool is_text_;
  /// The columns that have no role yet.
  std::vector<int64_t> others_;
};

}  // namespace

std::optional<int64_t> evident_target(const Table& table, const ChosenRoles& roles, int64_t last,
                                      std::optional<int64_t> pictures) {
  return TargetInspector(table, roles, last, pictures).evident();
}

Doubt doubt_about_target(const Table& table, const ChosenRoles& roles, int64_t target,
                         std::optional<int64_t> pictures, bool are_tags) {
  const Doubt doubt = TargetInspector(table, roles, target, pictures).doubt(are_tags);
  if (!doubt) return std::nullopt;
  return fmt::format(
      "{}: {}; for one label or number from a row, name its column with --target, or for any "
      "number of labels give --task tag",
      table.source(), *doubt);
}

}  // namespace convoy::detail
