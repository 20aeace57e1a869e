// Divides an inventory's pictures into parts, by their folders or by lists such as `train.txt`.
#pragma once

#include <functional>
#include <map>

#include "data/layouts/inventory.hpp"
#include "data/layouts/part_reader.hpp"

namespace convoy::detail {

/// What a layout has found out about one picture.
struct Member {
  int64_t picture;
  std::optional<Part> part;
  bool has_target;
};

/// Gives the samples of these pictures, with their targets.
using ReadMembers = std::function<Samples(const PicturePlaces&, const ReadOptions&)>;

struct Findings {
  std::string layout;
  std::vector<Member> members = {};
  ReadMembers read = {};
  /// The files that hold the targets.
  std::vector<std::string> used = {};
  /// Files that should have given samples. They stop the reading of their parts.
  std::vector<Skipped> faults = {};
  /// Why other files are left out, where there is more to say than that nothing reads them.
  std::map<std::string, std::string> reasons = {};
  bool ignores_lists = false;
};

/// A part without any targets gives plain pictures. Folders without any, and whatever else the
/// inventory has, are passed over. Nothing if the training part has no targets.
PartReaders divide(const SharedInventory& inventory, const Findings& findings);

/// For the one reader of a data set, if folders or lists say which of its pictures make which part.
PartReaders divide_whole(const SharedInventory& inventory, const PartReader& whole);

// Lists that name the pictures of each part.

struct PartLists {
  struct List {
    std::string file;
    PicturePlaces pictures = {};
    /// The lines that name no picture.
    std::vector<Skipped> faults = {};
  };
  std::map<Part, List> lists;
  Warnings warnings = {};
};

/// Nothing for text whose first lines name no picture.
std::optional<PartLists::List> read_part_list(const std::string& file, const PictureIndex& index,
                                              const TextChoices& choices);

/// Of the sets of lists in an inventory, the one that best fits the members that have targets.
PartLists find_part_lists(const Inventory& inventory, const std::vector<Member>& members);

/// What the files of one set, such as `a/train.txt` and `a/val.txt`, have in common.
std::string set_of(std::string_view file);
/// The part that a file's name or else its folders give.
std::optional<Part> part_of_file(const Inventory& inventory, std::string_view file);

}  // namespace convoy::detail
