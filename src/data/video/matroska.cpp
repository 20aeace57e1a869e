#include "data/video/matroska.hpp"

#include <bit>
#include <cmath>

namespace convoy::detail {
namespace {

enum class Element : uint32_t {
  ebml = 0x1A45DFA3,
  doc_type = 0x4282,
  segment = 0x18538067,
  info = 0x1549A966,
  timestamp_scale = 0x2AD7B1,
  tracks = 0x1654AE6B,
  track_entry = 0xAE,
  track_number = 0xD7,
  track_type = 0x83,
  default_duration = 0x23E383,
  codec_id = 0x86,
  video = 0xE0,
  pixel_width = 0xB0,
  pixel_height = 0xBA,
  uncompressed_four_cc = 0x2EB524,
  cluster = 0x1F43B675,
  timestamp = 0xE7,
  simple_block = 0xA3,
};

/// A size in its longest form: a first byte of 1, and seven more. With all their bits set it is
/// unknown.
constexpr uint64_t size_mark = uint64_t{1} << 56, unknown_size = size_mark - 1;
constexpr int64_t nanoseconds_in_a_tick = 1000;

std::string big_endian(uint64_t number, int bytes = 8) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> 8 * bytes);
  return text;
}

/// `more` bytes of the element follow what is given.
std::string element(Element id, const std::string& contents, uint64_t more = 0) {
  const auto number = static_cast<uint32_t>(id);
  return big_endian(number, static_cast<int>(std::bit_width(number) + 7) / 8) +
         big_endian(size_mark | (contents.size() + more)) + contents;
}

std::string element(Element id, int64_t number) { return element(id, big_endian(number)); }

}  // namespace

std::string matroska_opening(const TensorType& frame, double seconds_per_frame) {
  using enum Element;
  const std::string bits(1, static_cast<char>(24 * bytes_of(frame.dtype)));
  const std::string picture = element(pixel_width, frame.dim(3)) +
                              element(pixel_height, frame.dim(2)) +
                              element(uncompressed_four_cc, "RGB" + bits);
  const std::string track =
      element(track_number, 1) + element(track_type, 1) + element(codec_id, "V_UNCOMPRESSED") +
      element(default_duration, std::lround(1e9 * seconds_per_frame)) + element(video, picture);
  return element(ebml, element(doc_type, "matroska")) + element(segment, "", unknown_size) +
         element(info, element(timestamp_scale, nanoseconds_in_a_tick)) +
         element(tracks, element(track_entry, track));
}

std::string matroska_frame_opening(const TensorType& frame, double time) {
  using enum Element;
  // The first track, no time beyond the cluster's, and a key frame.
  const std::string block = big_endian(0x81'0000'80, 4);
  return element(cluster,
                 element(timestamp, std::lround(1e9 * time / nanoseconds_in_a_tick)) +
                     element(simple_block, block, frame.bytes()),
                 frame.bytes());
}

}  // namespace convoy::detail
