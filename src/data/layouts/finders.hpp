// The layouts of data sets. Each finder gives a reader for every part that it recognizes, and
// layouts.cpp tries them in turn.
#pragma once

#include <vector>
#include "convoy/tensor.hpp"
#include "data/layouts/folder.hpp"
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

// `images` with `masks`, and `input` with `target`: pictures paired by their stems.

/// The two folders may hold the pictures, or a folder for each part.
PartReaders find_paired_folders(const Folder& folder);

struct PartFolder {
  Part part;
  Path path;
};

/// The subfolders that are parts: `train` and `val`, or `seg_train` and `seg_test`. A class that
/// happens to be called `train`, `valid` or `test_tube` is none.
std::vector<PartFolder> find_part_folders(const Folder& folder);

// Class folders, and plain folders of pictures.

inline constexpr std::string_view plain_pictures_layout = "a folder of pictures";

/// Whether a folder's name says only that it holds pictures, as "images" does.
bool is_named_for_pictures(const Path& folder);

/// Class folders if most of the pictures lie in subfolders, and otherwise plain pictures. Nothing
/// if there is no picture at any depth.
PartReaders find_picture_folders(const Folder& folder);

/// Passes on what the listing skipped, missed and warns of.
void report_listing(Samples& samples, const PictureListing& listing, const ReadOptions& options);
/// Every picture of the listing, without targets.
Samples read_plain_pictures(const PictureListing& listing, const ReadOptions& options);

// Tells the layouts apart.

/// A reader for each part of a folder or a file, in the order of the parts; none if it holds no
/// data. At most one names no part, and then none is `train`. Throws if two things claim one part.
CONVOY_EXPORT PartReaders find_parts(const Path& path, const TextChoices& text);

}  // namespace convoy::detail
