// Picture files: JPEG, PNG, WebP, TIFF, HEIC, AVIF, GIF, BMP and PNM, told apart by their contents.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "base/files.hpp"
#include "convoy/tensor.hpp"

namespace convoy::detail {

using Palette = std::vector<std::array<uint8_t, 3>>;

/// An upright picture, on the CPU.
struct Picture {
  /// [1, C, H, W], grey or RGB, in u8 or u16 as the file has it. TIFF and arrays may also give
  /// other bands, or f32 in the data's own units, where NaN stands for missing data.
  Tensor pixels;
  /// [1, 1, H, W] in the pixels' type, not premultiplied; undefined if the file has none.
  Tensor alpha = {};
  /// The ICC profile of the pixels, or nothing.
  std::string colour_profile = {};
  /// For a file with a palette: its colours, and u8[1, 1, H, W] of places in it.
  Palette palette = {};
  Tensor indices = {};
  /// Whether its compression has changed the pixels, as no mask can bear.
  bool is_lossy = false;
  /// The one level of a fourth channel that was left out as padding. It may yet be an empty band.
  std::optional<float> padding = {};
};

inline bool is_grey_or_rgb(int64_t channels) { return channels == 1 || channels == 3; }

/// Whether the file begins as a picture does.
bool holds_picture(const Path& path);
/// By its suffix, in either case.
CONVOY_EXPORT bool is_named_like_a_picture(const Path& path);
/// The format, if the suffix names one that people convert because few programs read it.
std::optional<std::string_view> often_converted_format_of(const Path& path);

/// Throws an Error that names the file and the cause. Any number of threads may call it.
Picture read_picture(const Path& path);

/// In the format that the suffix names: PNG, JPEG, WebP or TIFF. The file appears whole or not at
/// all. With `indices`, the pixels may be undefined. Only TIFF holds floats, or other bands.
CONVOY_EXPORT void write_picture(const Path& path, const Picture& picture);
/// Whatever the suffix.
void write_picture_as_png(const Path& path, const Picture& picture);
/// Whether one of those two wrote the file, and it has not changed since.
bool holds_own_picture(const Path& path);
/// Whether `write_picture` knows the suffix.
bool can_write_picture(const Path& path);
CONVOY_EXPORT bool writes_with_loss(const Path& path);
std::string encode_png(const Picture& picture);

// Picture formats that Convoy knows of but does not decode, so that it never passes one over.

/// The name of the format that begins so, such as "DICOM".
std::optional<std::string_view> undecoded_format_in(std::string_view bytes);
/// The name of a file's format, by its contents or else its suffix. Nothing for a file that Convoy
/// decodes, and for one that is no picture.
std::optional<std::string_view> undecoded_format_of(const Path& path);

/// Most raw formats are TIFF files whose first page is a preview, so only the suffix tells them.
bool is_named_like_camera_raw(const Path& path);
inline constexpr std::string_view camera_raw = "camera raw";

/// Why a file of that format cannot be used, and what to do.
std::string undecoded_reason(std::string_view format);

}  // namespace convoy::detail
