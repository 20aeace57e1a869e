#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "data/layouts/finders.hpp"
#include "data/layouts/part_reader.hpp"
#include "data/samples.hpp"

namespace convoy::detail {

/// A data set's parts, found by their names. No picture is decoded here.
class CONVOY_EXPORT DataSource {
 public:
  /// A folder, or one file. Throws if it holds no data that Convoy reads.
  explicit DataSource(const Path& path, const LayoutChoices& choices = {})
      : DataSource(path, find_parts(path, choices)) {}
  /// `name` stands for the parts in messages.
  DataSource(Path name, PartReaders parts);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] std::vector<Part> parts() const;
  [[nodiscard]] bool has(Part part) const { return readers_.contains(part); }
  /// `val` or, without one, `test`.
  [[nodiscard]] std::optional<Part> validation_part() const;
  /// For people: "class folders", "IDX files".
  [[nodiscard]] std::string layout(Part part) const;
  /// The tables and arrays that its parts are read from; not the pictures.
  [[nodiscard]] std::vector<Path> files() const;

  /// At least one sample, in an order that depends on the files' names alone. A part that has no
  /// targets gives none, whatever the options ask for. Throws if there is no such part.
  [[nodiscard]] Samples load(Part part, const ReadOptions& options) const;

 private:
  [[nodiscard]] const PartReader& reader_of(Part part) const;

  Path path_;
  std::map<Part, PartReader> readers_;
};

/// What `predict` takes, without targets: a picture, every picture below a folder, a table, or a
/// file of arrays.
Samples read_inputs(const Path& path, ReadOptions options = {});

}  // namespace convoy::detail
