#include "data/pictures/codecs.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "data/pictures/binary_fields.hpp"

namespace convoy::detail {
namespace {

using namespace std::string_view_literals;

/// What the segments before a picture's first scan say. A damaged one says less.
struct JpegHeader {
  explicit JpegHeader(std::string_view bytes) {
    constexpr uint32_t start_of_scan = 0xda;
    constexpr int most_segments = 1024;
    if (!bytes.starts_with("\xff\xd8")) return;
    const BinaryFields fields(bytes, std::endian::big);
    for (int i = 0; i < most_segments && fields.holds(end, 4) && fields.u8(end) == 0xff; ++i) {
      const uint32_t marker = fields.u8(end + 1), length = fields.u16(end + 2);
      if (marker == start_of_scan) return;
      if (marker != 0xff) note(marker, bytes.substr(end + 4, std::max(length, 2U) - 2));
      end += marker == 0xff ? 1 : 2 + length;  // 0xff is padding
    }
  }

  int64_t pixels = 0;
  /// The Multi-Picture Format's index, which is laid out as a TIFF file.
  std::string_view index;
  /// Whether its metadata speaks of a gain map, a depth map or the like.
  bool names_auxiliaries = false;
  size_t end = 2;

 private:
  void note(uint32_t marker, std::string_view contents) {
    constexpr uint32_t app1 = 0xe1, app2 = 0xe2;
    constexpr std::array auxiliaries{"hdrgm"sv,          "GainMap"sv, "iso:ts:21496"sv,
                                     "AuxiliaryImage"sv, "GDepth"sv,  "depthmap"sv,
                                     "Container:Item"sv, "DepthMap"sv};
    const bool starts_frame = marker >> 4 == 0xc && (marker == 0xc0 || marker % 4 != 0);
    if (starts_frame && contents.size() >= 5) {
      const BinaryFields frame(contents, std::endian::big);
      pixels = int64_t{frame.u16(1)} * frame.u16(3);
    }
    if (marker == app2 && contents.starts_with("MPF\0"sv)) index = contents.substr(4);
    const bool is_metadata = (marker == app1 && contents.starts_with("http:")) ||
                             (marker == app2 && contents.starts_with("urn:"));
    if (is_metadata && std::ranges::any_of(auxiliaries, [&](std::string_view word) {
          return contents.find(word) != std::string_view::npos;
        })) {
      names_auxiliaries = true;
    }
  }
};

/// For a picture whose purpose the file does not state. Previews are smaller than the first.
bool is_a_frame(const JpegHeader& first, std::string_view bytes) {
  const JpegHeader further(bytes);
  return further.pixels > 0 && further.pixels >= first.pixels && !first.names_auxiliaries &&
         !further.names_auxiliaries;
}

/// CIPA DC-007 gives each picture an entry: its type, its size and its offset from the index.
bool lists_frames(const JpegHeader& first, std::string_view file) {
  constexpr uint32_t entries_tag = 0xb002, undefined = 0, multi_frame = 2, primary = 3;
  constexpr size_t field_size = 12, entry_size = 16;
  const BinaryFields index(first.index,
                           first.index.starts_with("MM") ? std::endian::big : std::endian::little);
  if (!index.holds(4, 4)) return false;
  size_t field = size_t{index.u32(4)} + 2;
  while (index.holds(field, field_size) && index.u16(field) != entries_tag) field += field_size;
  if (!index.holds(field, field_size)) return false;

  const std::string_view from_index = file.substr(first.index.data() - file.data());
  const size_t begin = index.u32(field + 8), end = begin + index.u32(field + 4);
  for (size_t at = begin + entry_size; at < end && index.holds(at, entry_size); at += entry_size) {
    const uint32_t type = index.u32(at) >> 16 & 0xff;
    // Editors keep the index of a file whose further pictures they drop.
    const auto bytes = from_index.substr(std::min<size_t>(index.u32(at + 8), from_index.size()));
    if (type == multi_frame && bytes.starts_with("\xff\xd8")) return true;
    if ((type == undefined || type == primary) && is_a_frame(first, bytes)) return true;
  }
  return false;
}

}  // namespace

bool has_further_jpeg_frames(std::string_view file) {
  const JpegHeader first(file);
  if (!first.index.empty()) return lists_frames(first, file);
  const size_t end = file.find("\xff\xd9", first.end);
  if (end == std::string_view::npos) return false;
  const size_t next = file.find_first_not_of("\0\r\n"sv, end + 2);
  return next != std::string_view::npos && is_a_frame(first, file.substr(next));
}

}  // namespace convoy::detail
