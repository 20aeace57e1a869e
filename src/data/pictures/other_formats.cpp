#include "data/pictures/picture.hpp"

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace convoy::detail {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view format;
  std::string_view bytes;
  size_t at = 0;
};

constexpr auto signatures = std::to_array<Signature>({
    {"JPEG XL", "\0\0\0\fJXL "sv},
    {"JPEG XL", "\xff\n"},
    {"JPEG 2000", "\0\0\0\fjP  "sv},
    {"JPEG 2000", "\xff\x4f\xff\x51"},
    {"JPEG XR", "II\xbc\x01"},
    {"OpenEXR", "v/1\x01"},
    {"Radiance HDR", "#?RADIANCE"},
    {"Radiance HDR", "#?RGBE"},
    {"DICOM", "DICM", 128},
    {"FITS", "SIMPLE  ="},
    {"Photoshop", "8BPS\0"sv},
    {"GIMP", "gimp xcf"},
    {"QOI", "qoif\0"sv},
    {"DDS", "DDS |\0"sv},
    {"PAM", "P7\nWIDTH"},
    {camera_raw, "ftypcrx ", 4},
    {camera_raw, "FUJIFILMCCD-RAW"},
});

struct Suffixes {
  std::string_view format;
  /// Each is followed by a space.
  std::string_view list;
};

constexpr auto suffixes = std::to_array<Suffixes>({
    {"JPEG XL", ".jxl "},
    {"JPEG 2000", ".jp2 .j2k .j2c .jpc .jpf .jpx .jph "},
    {"JPEG XR", ".jxr .wdp .hdp "},
    {"JPEG-LS", ".jls "},
    {"OpenEXR", ".exr "},
    {"DICOM", ".dcm .dicom "},
    {"FITS", ".fits .fts "},
    {"NIfTI", ".nii "},
    {"NRRD", ".nrrd "},
    {"MetaImage", ".mha .mhd "},
    {"a microscope's own", ".czi .nd2 .lif .oib .vsi .mrxs .dm3 .dm4 .mrc "},
    {"Photoshop", ".psd .psb "},
    {"GIMP", ".xcf "},
    {"QOI", ".qoi "},
    {"DDS", ".dds "},
    {"PAM", ".pam "},
    {"PFM", ".pfm "},
    {"TGA", ".tga "},
    {"PCX", ".pcx .dcx "},
    {"SGI", ".sgi .rgb "},
    {"Sun raster", ".ras "},
    {"DPX", ".dpx "},
    {"BPG", ".bpg "},
    {"XBM or XPM", ".xbm .xpm "},
    {"an icon's", ".ico .icns "},
    {"SVG", ".svg .svgz "},
    {camera_raw,
     ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .gpr .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef "
     ".raf .raw .rw2 .rwl .sr2 .srf .srw .x3f "},
});

std::optional<std::string_view> format_named_by(const Path& path) {
  const Path name = lower_case(path.filename().string());
  const std::string suffix = (name.extension() == ".gz" ? name.stem() : name).extension();
  if (suffix.empty()) return std::nullopt;
  const std::string entry = suffix + ' ';
  for (const auto& [format, list] : suffixes) {
    if (list.find(entry) != std::string_view::npos) return format;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string_view> undecoded_format_in(std::string_view bytes) {
  for (const auto& [format, signature, at] : signatures) {
    if (bytes.substr(std::min(at, bytes.size())).starts_with(signature)) return format;
  }
  return std::nullopt;
}

std::optional<std::string_view> undecoded_format_of(const Path& path) {
  constexpr size_t enough_to_tell = 160;
  if (is_named_like_camera_raw(path)) return camera_raw;
  if (const auto format = undecoded_format_in(first_bytes(path, enough_to_tell))) return format;
  const auto named = format_named_by(path);
  return named && !holds_picture(path) ? named : std::nullopt;
}

bool is_named_like_camera_raw(const Path& path) { return format_named_by(path) == camera_raw; }

std::string undecoded_reason(std::string_view format) {
  return fmt::format("its format is {}, which Convoy does not decode; convert it to PNG or JPEG",
                     format);
}

}  // namespace convoy::detail
