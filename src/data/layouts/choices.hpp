#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/tables/table_format.hpp"

namespace convoy::detail {

/// What the user has said of how a data set is laid out.
struct LayoutChoices {
  /// The targets that the task learns from, which settle between those that the data has.
  enum class Wish : uint8_t { any, rows, masks, pictures, boxes, defects };

  TextChoices text = {};
  Wish wish = Wish::any;
  /// Folders, files or patterns: the pictures, and what holds their targets.
  std::optional<std::string> inputs = {}, targets = {};
  /// A regular expression that finds each picture's label in its path.
  std::optional<std::string> label = {};
  /// Whether those three were said of other data, and so may not fit.
  bool may_not_fit = false;
  /// Chooses among small pictures of several scales.
  std::optional<int64_t> scale = {};
  ColumnChoices columns = {};
  /// A run of format 1 took no parts from lists, columns or `dev/`, and must find its data as it
  /// was.
  bool is_for_format_1 = false;
  /// Those of --classes, among which each box's must be.
  std::vector<std::string> classes = {};
  /// YOLO's description of the data, if that was given in place of its folder.
  std::optional<std::string> yaml = {};
};

}  // namespace convoy::detail
