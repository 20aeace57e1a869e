// Everything below a data set's folder, for the layouts whose samples span several folders.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "data/layouts/choices.hpp"
#include "data/layouts/folder.hpp"
#include "data/layouts/names.hpp"

namespace convoy::detail {

/// Places among an inventory's pictures.
using PicturePlaces = std::vector<int64_t>;

/// The folder and the stem of a path.
std::string_view folder_of(std::string_view file);
std::string_view stem_of(std::string_view file);

class Inventory {
 public:
  /// With the choices' inputs and targets, even if those lie elsewhere. Throws if they name
  /// nothing.
  Inventory(const Path& root, LayoutChoices choices);

  [[nodiscard]] const Path& root() const { return root_; }
  /// Its inputs and targets are patterns that match some files.
  [[nodiscard]] const LayoutChoices& choices() const { return choices_; }
  [[nodiscard]] const PictureListing& listing() const { return listing_; }
  [[nodiscard]] const std::string& picture(int64_t place) const { return listing_.files[place]; }

  /// Those that --inputs names, or else all; but none that --targets names.
  [[nodiscard]] PicturePlaces inputs() const;
  /// Those that --targets names.
  [[nodiscard]] PicturePlaces targets() const;
  /// The files with one of these suffixes.
  [[nodiscard]] std::vector<std::string> files(
      std::initializer_list<std::string_view> suffixes) const;
  /// Those of them that --targets names, if it is given.
  [[nodiscard]] std::vector<std::string> annotations(
      std::initializer_list<std::string_view> suffixes) const;

  /// Its path from the root on.
  [[nodiscard]] std::string_view relative(std::string_view file) const;
  /// The part that the folders around a file name.
  [[nodiscard]] std::optional<Part> part_of(std::string_view file) const;
  /// Whether a folder, given from the root on, is named for a part and is no class.
  [[nodiscard]] bool is_part_folder(std::string_view folder) const {
    return part_folders_.contains(folder);
  }

 private:
  struct PartName {
    Part part;
    /// Whether another part lies beside it.
    bool has_siblings;
  };

  void settle(std::optional<std::string>& given, std::string_view flag);
  void add_outside(const Path& path);
  void find_part_names();
  [[nodiscard]] bool is_named_by(const std::optional<std::string>& pattern,
                                 std::string_view file) const;

  Path root_;
  LayoutChoices choices_;
  PictureListing listing_;
  /// What `relative` takes off: the root, and the folders that hold what lies outside it.
  std::vector<std::string> prefixes_;
  std::map<std::string, PartName, std::less<>> part_folders_;
};

using SharedInventory = std::shared_ptr<const Inventory>;

/// Finds the pictures that lists and annotations name, by the ends of their paths.
class PictureIndex {
 public:
  PictureIndex(const Inventory& inventory, const PicturePlaces& pictures);

  /// `name` may lack its suffix, and begin with folders that are not there. Of several pictures,
  /// the one of the part of `list`, and then the nearest to that file, is meant.
  [[nodiscard]] std::optional<int64_t> find(std::string_view name, std::string_view list) const;
  /// Those in the folders of that name, as the frames of a clip are.
  [[nodiscard]] PicturePlaces in_folder(std::string_view name) const;

  struct Mention {
    int64_t picture;
    std::string_view rest;
  };
  /// The picture with which a line of a list begins or ends. Its name may have spaces.
  [[nodiscard]] std::optional<Mention> find_in_line(std::string_view line,
                                                    std::string_view list) const;

 private:
  const Inventory* inventory_;
  std::unordered_map<std::string, PicturePlaces> by_end_, by_folder_;
};

}  // namespace convoy::detail
