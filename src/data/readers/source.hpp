#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "data/files.hpp"
#include "data/samples.hpp"

namespace convoy::detail {

enum class Part : uint8_t { train, val, test };
std::string_view to_string(Part part);

/// A data set's files, found by their names. Nothing is read until it is asked for.
class DataSource {
 public:
  /// A folder of IDX files, or one file of pictures with its labels beside it.
  explicit DataSource(const Path& path);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] std::vector<Part> parts() const;
  [[nodiscard]] bool has(Part part) const { return parts_.contains(part); }
  /// `val` or, without one, `test`.
  [[nodiscard]] std::optional<Part> validation_part() const;
  [[nodiscard]] std::vector<Path> files() const;

  /// Throws if there is no such part.
  [[nodiscard]] Samples load(Part part) const;

 private:
  struct Files {
    Path pictures;
    Path labels;
  };

  Path path_;
  std::map<Part, Files> parts_;
};

}  // namespace convoy::detail
