// Each format's decoder and encoder. Their errors give the cause, and callers add the file's name.
#pragma once

#include "data/pictures/picture.hpp"

namespace convoy::detail {

/// A picture as its file stores it.
struct StoredPicture {
  Picture picture;
  /// EXIF's number for the turn that makes it upright.
  int orientation = 1;
};

StoredPicture decode_bmp(std::string_view bytes);
StoredPicture decode_jpeg(std::string_view bytes);
StoredPicture decode_png(std::string_view bytes);
StoredPicture decode_pnm(std::string_view bytes);
StoredPicture decode_tiff(std::string_view bytes);
StoredPicture decode_webp(std::string_view bytes);

// "BM" and "P1" can also begin a table, so these formats are told by more than a signature.
bool begins_like_bmp(std::string_view bytes);
bool begins_like_pnm(std::string_view bytes);

void write_jpeg(PendingFile& file, const Picture& picture);
void write_png(PendingFile& file, const Picture& picture);
void write_tiff(PendingFile& file, const Picture& picture);
void write_webp(PendingFile& file, const Picture& picture);

}  // namespace convoy::detail
