#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "data/layouts/names.hpp"
#include "data/pictures/picture_set.hpp"
#include "data/tables/table_format.hpp"
#include "data/targets/boxes.hpp"
#include "data/targets/tags.hpp"

namespace convoy::detail {

/// A file that is no sample, and why not.
struct Skipped {
  std::string file;
  std::string reason;
  /// Whether it would have been a sample, had it been sound.
  bool is_unreadable = false;
};

inline constexpr uint64_t no_group = 0;
inline constexpr std::string_view good_label = "good";

/// One part of a data set, as a reader found it.
struct CONVOY_EXPORT Samples {
  /// The inputs: one of these two.
  PictureSet pictures;
  Table table;

  /// The targets, each field of its own kind. A reader fills those that the data has.
  Labels labels;
  Numbers numbers;
  Tags tags;
  Boxes boxes;
  /// A picture for each of `pictures`.
  PictureSet paired;
  /// Whether the layout calls the paired pictures masks.
  bool are_masks = false;
  /// Whether each label is `good_label` or a kind of defect, and any paired pictures show the
  /// defects.
  bool marks_defects = false;
  /// For masks that are drawn from outlines: the name of each of their levels, from 0.
  std::vector<std::string> mask_classes;
  /// The columns that hold the targets, in a table or a list of pictures, and the others.
  std::vector<std::string> target_columns, other_columns;
  /// With --group: a digest of each sample's group, or `no_group`.
  std::vector<uint64_t> groups;
  /// Whether the user has said where the pictures and their labels are, which leaves no doubt.
  bool is_as_told = false;
  /// Why a table may not be meant as it was read, which stops a new run.
  std::optional<std::string> doubt;

  std::vector<Skipped> skipped;
  Warnings warnings;

  [[nodiscard]] int64_t count() const { return pictures.count() + table.count(); }
  [[nodiscard]] int64_t unreadable() const;
  [[nodiscard]] Samples select(const std::vector<int64_t>& indices) const;

  /// Drops the targets of every other kind, and says whether any are left.
  bool keep_only(TargetKind kind);
  /// The names of the classes or numbers.
  [[nodiscard]] std::vector<std::string> target_names() const;
  /// The groups of samples of which a hold-out takes equal shares.
  [[nodiscard]] Labels strata() const;
};

/// Calls `visit` with a pointer to each field of Samples whose targets are a row for each sample.
void for_each_target_field(const auto& visit) {
  visit(&Samples::labels);
  visit(&Samples::numbers);
  visit(&Samples::tags);
  visit(&Samples::boxes);
}

/// The data is sound, but lacks the targets that were asked for.
class MissingTargets : public Error {
 public:
  using Error::Error;
};

/// The pixels that a model has learnt from. They give a scale to arrays whose type has none.
struct PixelLevels {
  DType depth = DType::u8;
  double float_white = 1;
  /// Their number, or 0. It tells which axis holds bands that are neither grey nor RGB.
  int64_t channels = 0;
};

struct ReadOptions {
  TargetKind targets = TargetKind::any;
  ColumnChoices columns = {};
  /// The format of the model that will read a table. It says which column is the target, and
  /// settles what the file leaves open, such as whether its first row is a header.
  const TableFormat* format = nullptr;
  /// Whether a sample whose picture or partner is missing is skipped, instead of an error.
  bool skip_bad = false;
  TextChoices text = {};
  /// Without these, an array's own values give its scale.
  std::optional<PixelLevels> input_levels = {};
  std::optional<PixelLevels> target_levels = {};
  /// The classes that a model or the training part has, which show how other data writes its own.
  std::vector<std::string> classes = {};
  /// Whether the table was only found beside folders, which may be the data themselves.
  bool is_beside_folders = false;
  /// The levels that stand for `classes` in masks, if not 0, 1 and so on.
  std::vector<int64_t> mask_values = {};
  /// Those of the training part's table, which show whether another has the targets.
  std::vector<std::string> trained_targets = {}, trained_others = {};
  /// Gives the file that a table's cell names, in place of a search beside the table.
  std::function<std::optional<Path>(const std::string& name)> find_picture = {};
  /// Whether the target is the last column unless it is named, as in a run of format 1.
  bool takes_last_column = false;
  /// Only the rows that a table's column puts in this part.
  std::optional<Part> rows_of = {};

  /// For the other parts, once the training part is read.
  void follow(const Samples& train) {
    classes = train.target_names();
    trained_targets = train.target_columns;
    trained_others = train.other_columns;
  }
};

}  // namespace convoy::detail
