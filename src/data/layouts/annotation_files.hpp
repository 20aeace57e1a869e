// Which pictures the files of labelling tools are about, whether they hold outlines or boxes.
#pragma once

#include "base/errors.hpp"
#include "data/layouts/division.hpp"
#include "data/tables/text_file.hpp"

namespace convoy::detail {

/// Puts the file's name before a parser's errors.
template <class Parse>
auto parse_file(const std::string& file, const TextChoices& choices, const Parse& parse) {
  const std::string text = read_text_file(file, choices.encoding);
  try {
    return parse(text);
  } catch (const Error& error) {
    fail("cannot use {}: {}", file, error.what());
  }
}

/// Whether a file that begins so is of some format.
using IsOfFormat = bool (*)(std::string_view start);

// One file for many pictures.

/// Those of the files that are of the format. None if there are so many that each must be about one
/// picture.
std::vector<std::string> files_of_format(const std::vector<std::string>& files,
                                         IsOfFormat is_of_format);
/// COCO's files of objects.
std::vector<std::string> find_coco_files(const Inventory& inventory);

struct PictureNames {
  std::string path;
  std::vector<std::string> names = {};
  /// What is wrong with entries that belong to no picture.
  std::vector<std::string> faults = {};
  /// For each name, if the file itself divides them.
  std::vector<std::optional<Part>> parts = {};
};

struct NamedPictures {
  struct Entry {
    size_t file;
    size_t image;
  };

  std::vector<PictureNames> files;
  /// Without its layout and its reader.
  Findings found = {};
  /// By the pictures' places. Members without one make parts that have no targets.
  std::map<int64_t, Entry> entries = {};

  /// "FILE[NAME]" or, without an entry, the picture.
  [[nodiscard]] std::string name(const Inventory& inventory, int64_t picture) const;
  /// Throws if it has none.
  [[nodiscard]] Entry entry_of(int64_t picture) const;
};

/// Throws if none of the pictures is there, or two files of one part name the same.
NamedPictures find_named_pictures(const Inventory& inventory, std::vector<PictureNames> files);

// A file for each picture.

struct OwnFiles {
  /// Without its layout and its reader.
  Findings found;
  /// By the pictures' places.
  std::multimap<int64_t, std::string> files;

  /// The picture's file or, without one, the picture.
  [[nodiscard]] const std::string& name(const Inventory& inventory, int64_t picture) const;
  /// Nothing for a picture without a file. Throws for one with two.
  [[nodiscard]] std::optional<std::string> text(const Inventory& inventory, int64_t picture) const;
};

/// A file of the format that has no picture is a fault. With `may_lack_file`, a picture without a
/// file has a target if others in its folder have one.
OwnFiles find_own_files(const Inventory& inventory, const std::vector<std::string>& files,
                        IsOfFormat is_of_format, bool may_lack_file);

}  // namespace convoy::detail
