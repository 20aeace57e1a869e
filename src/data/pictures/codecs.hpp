// Each format's decoder and encoder. Their errors give the cause, and callers add the file's name.
#pragma once

#include <string_view>
#include "base/files.hpp"
#include "data/pictures/geometry.hpp"
#include "data/pictures/picture.hpp"

namespace convoy::detail {

/// A picture as its file stores it.
struct StoredPicture {
  Picture picture;
  /// EXIF's number for the turn that makes it upright.
  int orientation = 1;
};

StoredPicture decode_bmp(std::string_view bytes);
StoredPicture decode_gif(std::string_view bytes);
StoredPicture decode_heif(std::string_view bytes);
StoredPicture decode_jpeg(std::string_view bytes);
StoredPicture decode_png(std::string_view bytes);
StoredPicture decode_pnm(std::string_view bytes);
StoredPicture decode_tiff(std::string_view bytes);
StoredPicture decode_webp(std::string_view bytes);

/// From the start of a file. Nothing if that ends before the header does, or is damaged.
std::optional<PictureGeometry> jpeg_geometry(std::string_view start);
/// From a whole file. Nothing if it may have an orientation, or is damaged.
std::optional<PictureGeometry> png_geometry(std::string_view bytes);

// "BM" and "P1" can also begin a table, so these formats are told by more than a signature.
bool begins_like_bmp(std::string_view bytes);
bool begins_like_pnm(std::string_view bytes);

void write_jpeg(PendingFile& file, const Picture& picture);
void write_png(PendingFile& file, const Picture& picture);
void write_tiff(PendingFile& file, const Picture& picture);
void write_webp(PendingFile& file, const Picture& picture);

// Further pictures in a JPEG file: an MPO's views, or a stream's frames.

/// Previews, gain maps and depth maps do not count: they only serve the first picture.
bool has_further_jpeg_frames(std::string_view file);

// EXIF's eight orientations: cameras store pixels as the sensor saw them, and note the turn.

/// How a JPEG's EXIF block begins. In other formats it is usually left out.
inline constexpr std::string_view exif_prefix("Exif\0\0", 6);

/// That of the EXIF block or else of the XMP packet, either of which may be empty. It is 1, which
/// is upright, if they give none or are damaged: the pixels are still good.
int orientation_in(std::string_view exif, std::string_view xmp);

/// Turns the pixels, the alpha and the indices. A number outside 2 to 8 changes nothing.
Picture turned_upright(Picture picture, int orientation);

// The seal of a picture that Convoy wrote: a comment at its end, with the CRC-32 of all before it.

enum class SealForm : uint8_t {
  trailer,  ///< After the picture, where readers of TIFF do not look.
  png,      ///< A text chunk before the closing one.
  jpeg,     ///< A comment before the closing marker.
  webp,     ///< A last chunk.
};

/// The file holds a whole picture.
void seal_picture(PendingFile& file, SealForm form);

bool has_intact_picture_seal(std::string_view bytes, SealForm form);

}  // namespace convoy::detail
