// Folders as people have them: with links, loops and litter.
#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "data/samples.hpp"

namespace convoy::detail {

/// What one folder holds, without what is hidden. A link counts as what it leads to.
class Folder {
 public:
  enum class Kind : uint8_t {
    folder,
    picture,  ///< By its name alone.
    other_file,
    broken_link,
    loop,     ///< A link to this folder, or to one above it.
    special,  ///< A pipe, a socket or a device.
  };
  struct Entry {
    std::string name;
    Kind kind;
    bool is_link;
  };

  /// Throws if it cannot be listed. The empty path is the working folder.
  explicit Folder(Path path);

  [[nodiscard]] const Path& path() const { return path_; }
  /// In the natural order of their names.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] bool has(Kind kind) const;
  [[nodiscard]] std::vector<Path> subfolders() const;
  /// The files not named like pictures. Broken links are among them, so that whoever wants one
  /// reports it.
  [[nodiscard]] std::vector<Path> other_files() const;

 private:
  Path path_;
  std::vector<Entry> entries_;
};

/// The pictures below a folder, at any depth.
struct PictureListing {
  /// A folder directly inside, whose pictures are `files[begin, end)`.
  struct Subfolder {
    Path path;
    size_t begin;
    size_t end;
  };

  /// In an order that depends on their names alone.
  std::vector<std::string> files;
  std::vector<Subfolder> subfolders;
  /// What was never meant as a picture.
  std::vector<Skipped> skipped;
  /// Pictures and folders that are out of reach.
  std::vector<Skipped> missing;
  Warnings warnings;
};

/// Enters each folder once, however many links lead to it. It opens only the files whose names
/// leave it open whether they are pictures.
PictureListing list_pictures(const Folder& folder);

/// The files that it has skipped, and that are named like videos.
std::vector<Path> videos_in(const PictureListing& listing);

/// Whether `path` is `folder` or lies below it, by their spelling alone.
CONVOY_EXPORT bool is_within(const Path& path, const Path& folder);

}  // namespace convoy::detail
