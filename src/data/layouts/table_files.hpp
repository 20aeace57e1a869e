// The tables in a folder, which may be the data, label the pictures beside them, or be neither.
#pragma once

#include "data/layouts/choices.hpp"
#include "data/layouts/folder.hpp"
#include "data/layouts/part_reader.hpp"

namespace convoy::detail {

PartReader table_reader(const Path& path, std::optional<Part> part);

/// Whether a table in the folder, or in that of its training part, plainly gives the pictures
/// targets of the kind that is wished for.
bool has_table_of_targets(const Folder& folder, const LayoutChoices& choices);

/// Where the training table has a column of parts, each that no other file gives gets a reader.
PartReaders divide_by_column(PartReaders readers, const LayoutChoices& choices);

class TableFiles {
 public:
  /// Reads the tables only if the folder could hold pictures for them to list.
  TableFiles(const Folder& folder, const TextChoices& text);

  /// The tables that list pictures.
  [[nodiscard]] PartReaders lists() const;
  /// The rows of one of those that name pictures below `folder`, if any do.
  [[nodiscard]] std::optional<PartReader> list_of(const Path& folder) const;
  /// The tables that list none.
  [[nodiscard]] const PartReaders& others() const { return others_; }

 private:
  struct List {
    PartReader reader;
    PictureSet pictures;
  };

  std::vector<List> lists_;
  PartReaders others_;
};

}  // namespace convoy::detail
