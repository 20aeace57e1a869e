// Class folders, and plain folders of pictures.
#pragma once

#include "data/readers/folder.hpp"
#include "data/readers/part_reader.hpp"

namespace convoy::detail {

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

}  // namespace convoy::detail
