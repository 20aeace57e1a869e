#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/pictures/picture_set.hpp"
#include "data/tables/table_format.hpp"
#include "data/targets/targets.hpp"

namespace convoy::detail {

/// A file that is no sample, and why not.
struct Skipped {
  std::string file;
  std::string reason;
  /// Whether it would have been a sample, had it been sound.
  bool is_unreadable = false;
};

/// One part of a data set, as a reader found it.
struct Samples {
  /// The inputs: one of these two.
  PictureSet pictures;
  Table table;

  /// The targets: one of these three, or none. `paired` has a picture for each of `pictures`.
  Labels labels;
  Numbers numbers;
  PictureSet paired;
  /// Whether the layout calls the paired pictures masks.
  bool are_masks = false;
  /// The column that holds the targets, in a table or a list of pictures.
  std::optional<std::string> target_column;
  /// Why a table may not be meant as it was read, which stops a new run.
  std::optional<std::string> doubt;

  std::vector<Skipped> skipped;
  Warnings warnings;

  [[nodiscard]] int64_t count() const { return pictures.count() + table.count(); }
  [[nodiscard]] int64_t unreadable() const;
  [[nodiscard]] Samples select(const std::vector<int64_t>& indices) const;
};

/// The data is sound, but lacks the targets that were asked for.
class MissingTargets : public Error {
 public:
  using Error::Error;
};

/// The pixels that a model has learnt from. They give a scale to arrays whose type has none.
struct PixelLevels {
  DType depth = DType::u8;
  double float_white = 1;
};

struct ReadOptions {
  TargetKind targets = TargetKind::detect;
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
};

}  // namespace convoy::detail
