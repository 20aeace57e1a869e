// The layouts of data sets. Each finder gives a reader for every part that it recognizes, and
// layouts.cpp tries them in turn.
#pragma once

#include <vector>
#include "convoy/tensor.hpp"
#include "data/layouts/folder.hpp"
#include "data/layouts/inventory.hpp"
#include "data/layouts/names.hpp"
#include "data/layouts/part_reader.hpp"

namespace convoy::detail {

// Which arrays of an .npz archive, or which .npy files, are the inputs and targets of which part.

/// By its suffix, in either case.
inline bool is_named_npy(const Path& path) { return has_suffix(path, ".npy"); }
inline bool is_named_npz(const Path& path) { return has_suffix(path, ".npz"); }

/// Throws if no array's name says that it holds the inputs.
PartReaders find_npz_parts(const Path& archive);
/// Among those of the files that are .npy files.
PartReaders find_npy_files(const std::vector<Path>& files);
/// One file of inputs, with the targets that lie beside it under the matching name.
PartReader find_npy_files_of(const Path& inputs);

// The binary versions of CIFAR-10 and CIFAR-100.

/// Those of the files that have CIFAR's names, gathered into parts.
PartReaders find_cifar_files(const std::vector<Path>& files);

// MNIST's IDX files of unsigned bytes, gzipped or not.

/// Whether the file begins as an IDX file of pictures does.
bool holds_idx_pictures(const Path& path);
/// [N, H, W] or [N, H, W, C] in the file; u8[N, C, H, W] on the CPU.
Tensor read_idx_pictures(const Path& path);

/// Files whose names differ only in "images" and "labels". Throws if one lacks its partner.
PartReaders find_idx_files(const Folder& folder);
/// The pair that a file of pictures belongs to, if it is named as one.
PartReaders find_idx_files_of(const Path& pictures);

// Videos, whose frames are the samples.

PartReaders find_video(const Path& file);
PartReaders find_videos(const Inventory& inventory);

// Pictures whose targets lie in other files.

struct PairedLayout {
  PartReaders parts = {};
  /// Such as `images/` and `masks/`, which are never classes.
  bool has_usual_names = false;
  /// The pictures that are no targets.
  PicturePlaces inputs = {};
};

/// Masks or target pictures, which names tell from their inputs and pair with them.
PairedLayout find_paired_pictures(const SharedInventory& inventory);
/// COCO's, LabelMe's or YOLO's outlines, as masks.
PartReaders find_outlined_pictures(const SharedInventory& inventory);

/// Boxes, in whichever format has them for the most pictures.
PartReaders find_boxed_pictures(const SharedInventory& inventory);

/// For anomalies: if they are asked for, or if all the training pictures lie in folders called
/// good.
PartReaders find_good_pictures(const SharedInventory& inventory);

inline constexpr std::string_view table_layout = "a table";
inline constexpr std::string_view box_table_layout = "pictures with a table of boxes";
inline constexpr std::string_view picture_list_layout = "a table that lists pictures";

struct LabelLists {
  PartReaders parts = {};
  /// Whether they give each picture one thing, and no other lists give it another.
  bool is_plain = true;
};

/// Text files with a picture and its label on each line: of all parts, or `only` of one.
LabelLists find_label_lists(const Inventory& inventory, std::optional<Part> only);

/// The same for CSV, TSV and JSON Lines, wherever they and their pictures lie.
PartReaders find_listing_tables(const SharedInventory& inventory);

// Labels in the pictures' own paths. Each gives nothing unless the training pictures have them.

PartReaders find_labels_by_expression(const SharedInventory& inventory,
                                      const std::string& expression);
/// As in `cat.1.jpg`.
PartReaders find_labels_in_names(const SharedInventory& inventory, const PicturePlaces& pictures);
/// Class folders that hold other pictures too.
PartReaders find_labels_in_folders(const SharedInventory& inventory, const PicturePlaces& pictures);

struct PartFolder {
  Part part;
  Path path;
};

/// Such as `dev` and `eval`.
bool stands_in_for_val(const Path& folder);

/// The subfolders that are parts: `train` and `val`, or `seg_train` and `seg_test`. A class that
/// happens to be called `train`, `valid` or `test_tube` is none.
std::vector<PartFolder> find_part_folders(const Folder& folder);

// Class folders, and plain folders of pictures.

inline constexpr std::string_view plain_pictures_layout = "a folder of pictures";
inline constexpr std::string_view class_folders_layout = "class folders";

/// Whether a folder's name says only that it holds pictures, as "images" does.
bool is_named_for_pictures(const Path& folder);

/// Class folders if most of the pictures lie in subfolders, and otherwise plain pictures. Nothing
/// if there is no picture at any depth.
PartReaders find_picture_folders(const Folder& folder);

/// Passes on what the listing skipped, missed and warns of.
void report_listing(Samples& samples, const PictureListing& listing, const ReadOptions& options);
/// Every picture of the listing, without targets.
Samples read_plain_pictures(const PictureListing& listing, const ReadOptions& options);

// The layouts in which each part is a folder or a file by itself.

PartReaders find_nested(const Folder& folder, const TextChoices& text);
PartReaders find_in_file(const Path& path);
/// Leaves one reader for each part. What names no part is `train`, unless something is named so.
PartReaders one_for_each_part(PartReaders readers);

// Tells the layouts apart.

/// A reader for each part of a folder or a file, in the order of the parts; none if it holds no
/// data. At most one names no part, and then none is `train`. Throws if two things claim one part.
CONVOY_EXPORT PartReaders find_parts(const Path& path, const LayoutChoices& choices);

}  // namespace convoy::detail
