#include "data/pictures/picture.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "data/pictures/codecs.hpp"
#include "data/pictures/raster.hpp"

namespace convoy::detail {
namespace {

using namespace std::string_view_literals;

bool has_at(std::string_view bytes, size_t at, std::string_view signature) {
  return at <= bytes.size() && bytes.substr(at).starts_with(signature);
}

bool begins_like_jpeg(std::string_view bytes) { return bytes.starts_with("\xff\xd8\xff"); }
bool begins_like_png(std::string_view bytes) { return bytes.starts_with("\x89PNG"); }
bool begins_like_webp(std::string_view bytes) {
  return bytes.starts_with("RIFF") && has_at(bytes, 8, "WEBP");
}
bool begins_like_gif(std::string_view bytes) {
  return bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a");
}
bool begins_like_avif(std::string_view bytes) { return has_at(bytes, 4, "ftypavi"); }
/// The last two brands leave the codec open.
bool begins_like_heic(std::string_view bytes) {
  return std::ranges::any_of(std::array{"ftyphei", "ftyphev", "ftypmif", "ftypmsf"},
                             [&](auto signature) { return has_at(bytes, 4, signature); });
}
/// Either byte order, and "+" for BigTIFF.
bool begins_like_tiff(std::string_view bytes) {
  return std::ranges::any_of(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
                             [&](auto signature) { return bytes.starts_with(signature); });
}

struct PictureFormat {
  std::array<std::string_view, 5> suffixes;
  bool (*begins)(std::string_view bytes);
  StoredPicture (*decode)(std::string_view bytes);
  void (*write)(PendingFile& file, const Picture& picture) = nullptr;
  SealForm seal = SealForm::trailer;
  /// Its name, if few programs read it.
  std::string_view often_converted = {};
};

constexpr std::array<PictureFormat, 9> picture_formats = {{
    {{".jpg", ".jpeg", ".jpe", ".jfif"}, begins_like_jpeg, decode_jpeg, write_jpeg, SealForm::jpeg},
    {{".png"}, begins_like_png, decode_png, write_png, SealForm::png},
    {{".webp"}, begins_like_webp, decode_webp, write_webp, SealForm::webp},
    {{".tif", ".tiff"}, begins_like_tiff, decode_tiff, write_tiff},
    {.suffixes = {".heic", ".heics", ".heif", ".heifs", ".hif"},
     .begins = begins_like_heic,
     .decode = decode_heif,
     .often_converted = "HEIC"},
    {.suffixes = {".avif", ".avifs"},
     .begins = begins_like_avif,
     .decode = decode_heif,
     .often_converted = "AVIF"},
    {.suffixes = {".gif"},
     .begins = begins_like_gif,
     .decode = decode_gif,
     .often_converted = "GIF"},
    {{".bmp"}, begins_like_bmp, decode_bmp},
    {{".pbm", ".pgm", ".ppm", ".pnm"}, begins_like_pnm, decode_pnm},
}};

const PictureFormat* format_by_contents(std::string_view bytes) {
  for (const PictureFormat& format : picture_formats) {
    if (format.begins(bytes)) return &format;
  }
  return nullptr;
}

const PictureFormat* format_by_suffix(const Path& path) {
  const std::string suffix = lower_case(path.extension().string());
  if (suffix.empty()) return nullptr;
  for (const PictureFormat& format : picture_formats) {
    if (std::ranges::count(format.suffixes, suffix) > 0) return &format;
  }
  return nullptr;
}

/// Names what is most often found under a picture's name.
[[noreturn]] void refuse_unknown_contents(std::string_view bytes) {
  constexpr std::string_view known = "a JPEG, PNG, WebP, TIFF, HEIC, AVIF, GIF, BMP or PNM picture";
  if (bytes.empty()) fail("it is empty");
  if (const auto format = undecoded_format_in(bytes)) fail("{}", undecoded_reason(*format));
  if (has_at(bytes, 4, "ftyp")) fail("it is a video, not {}", known);
  if (bytes.starts_with("<")) fail("it is HTML or XML, not {}", known);
  if (bytes.starts_with("version https://git-lfs")) fail("it is a Git LFS pointer, not {}", known);
  fail("it is not {}", known);
}

StoredPicture decode_stored(std::string_view bytes) {
  const PictureFormat* format = format_by_contents(bytes);
  if (!format) refuse_unknown_contents(bytes);
  return format->decode(bytes);
}

Picture decode_upright(std::string_view bytes) {
  auto [picture, orientation] = decode_stored(bytes);
  if (!profile_describes(picture.colour_profile, picture.pixels.dim(1))) {
    picture.colour_profile.clear();
  }
  return turned_upright(std::move(picture), orientation);
}

/// Puts the file's name before a codec's errors.
template <class Action>
auto naming_picture_file(std::string_view verb, const Path& path, const Action& action) {
  try {
    return action();
  } catch (const FileError&) {
    throw;
  } catch (const Error& error) {
    fail("cannot {} {}: {}", verb, path.string(), error.what());
  } catch (const std::bad_alloc&) {
    fail("cannot {} {}: there is not enough memory", verb, path.string());
  }
}

void write_in_format(const Path& path, const Picture& picture, const PictureFormat& format) {
  naming_picture_file("write", path, [&] {
    PendingFile file(path);
    format.write(file, picture);
    seal_picture(file, format.seal);
    file.commit();
  });
}

}  // namespace

bool holds_picture(const Path& path) {
  constexpr size_t enough_to_tell = 64;
  return format_by_contents(first_bytes(path, enough_to_tell)) != nullptr;
}

bool is_named_like_a_picture(const Path& path) { return format_by_suffix(path) != nullptr; }

std::optional<std::string_view> often_converted_format_of(const Path& path) {
  const PictureFormat* format = format_by_suffix(path);
  if (!format || format->often_converted.empty()) return std::nullopt;
  return format->often_converted;
}

Picture read_picture(const Path& path) {
  return naming_picture_file("read", path, [&] {
    if (is_named_like_camera_raw(path)) fail("{}", undecoded_reason(camera_raw));
    return decode_upright(read_file(path));
  });
}

PictureGeometry read_geometry(const Path& path) {
  constexpr size_t usual_header = 1 << 16;
  return naming_picture_file("read", path, [&]() -> PictureGeometry {
    std::string bytes = first_bytes(path, usual_header);
    const bool is_jpeg = begins_like_jpeg(bytes);
    if (const auto found = is_jpeg ? jpeg_geometry(bytes) : std::nullopt) return *found;
    if (bytes.empty() || bytes.size() == usual_header) bytes = read_file(path);
    if (const auto found = is_jpeg ? jpeg_geometry(bytes) : png_geometry(bytes)) return *found;
    const auto [picture, orientation] = decode_stored(bytes);
    return {{picture.pixels.dim(2), picture.pixels.dim(3)}, orientation};
  });
}

bool can_write_picture(const Path& path) {
  const PictureFormat* format = format_by_suffix(path);
  return format != nullptr && format->write != nullptr;
}

bool writes_with_loss(const Path& path) {
  return can_write_picture(path) && format_by_suffix(path)->write == write_jpeg;
}

void write_picture(const Path& path, const Picture& picture) {
  if (!can_write_picture(path)) {
    fail<UsageError>("cannot write {}: a picture's name must end in .png, .jpg, .webp or .tif",
                     path.string());
  }
  write_in_format(path, picture, *format_by_suffix(path));
}

void write_picture_as_png(const Path& path, const Picture& picture) {
  write_in_format(path, picture, *format_by_suffix("picture.png"));
}

bool holds_own_picture(const Path& path) {
  if (!holds_picture(path)) return false;
  const std::string bytes = read_file(path);
  const PictureFormat* format = format_by_contents(bytes);
  return format != nullptr && has_intact_picture_seal(bytes, format->seal);
}

}  // namespace convoy::detail
