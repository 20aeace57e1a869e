// Netpbm's bitmaps, greymaps and pixmaps: P1 to P3 in text, and P4 to P6 in binary.
#include <algorithm>
#include <charconv>

#include "base/errors.hpp"
#include "data/pictures/codecs.hpp"
#include "data/pictures/raster.hpp"

namespace convoy::detail {
namespace {

constexpr std::string_view pnm_blanks = " \t\n\v\f\r";

class PnmDecoder {
 public:
  explicit PnmDecoder(std::string_view bytes)
      : rest_(bytes.substr(2)),
        is_text_(bytes[1] <= '3'),
        is_bitmap_(bytes[1] == '1' || bytes[1] == '4'),
        channels_(bytes[1] == '3' || bytes[1] == '6' ? 3 : 1) {}

  Tensor decode() {
    const int64_t width = take_number(), height = take_number();
    const uint32_t white = is_bitmap_ ? 1 : take_number();
    if (white < 1 || white > 65535) fail("its maximum value is {}, not from 1 to 65535", white);
    const bool is_deep = white > 255;
    const int bits = is_bitmap_ ? 1 : (is_deep ? 16 : 8);
    skip_comment();
    take_bytes(1);  // the blank that ends the header
    require_enough_bytes(rest_.size(), height, width, is_bitmap_ ? 8 : 1);

    Tensor raster = allocate_raster(is_deep ? DType::u16 : DType::u8, channels_, height, width);
    const uint32_t full = is_deep ? 65535 : 255;
    std::vector<uint16_t> row(width * channels_);
    for (int64_t y = 0; y < height; ++y) {
      take_row(row, bits, white);
      if (white != full) {
        for (uint16_t& sample : row)
          sample = rescale(is_bitmap_ ? 1 - sample : sample, white, full);
      }
      store_row(raster, y, row);
    }
    skip_blanks();
    if (begins_like_pnm(rest_)) fail("it has several frames; save each as a file of its own");
    return raster;
  }

 private:
  void take_row(std::span<uint16_t> row, int bits, uint32_t white) {
    const uint8_t* packed = is_text_ ? nullptr : take_bytes((row.size() * bits + 7) / 8);
    for (size_t i = 0; i < row.size(); ++i) {
      // A text bitmap needs no blanks between its digits.
      const uint32_t sample = is_text_ ? take_number(is_bitmap_ ? 1 : std::string_view::npos)
                                       : packed_sample(packed, i, bits);
      if (sample > white) fail("it has a value of {}, above its maximum of {}", sample, white);
      row[i] = sample;
    }
  }

  const uint8_t* take_bytes(size_t count) {
    if (rest_.size() < count) fail("it is truncated");
    const auto* bytes = reinterpret_cast<const uint8_t*>(rest_.data());
    rest_.remove_prefix(count);
    return bytes;
  }

  uint32_t take_number(size_t most_digits = std::string_view::npos) {
    skip_blanks();
    if (rest_.empty()) fail("it is truncated");
    const std::string_view digits = rest_.substr(0, most_digits);
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error == std::errc::result_out_of_range) fail("it has a number that is too large");
    if (error != std::errc()) fail("it has something else where a number should be");
    skip_to(end - rest_.data());
    return number;
  }

  /// Comments count as blanks.
  void skip_blanks() {
    do {
      skip_comment();
      skip_to(rest_.find_first_not_of(pnm_blanks));
    } while (rest_.starts_with('#'));
  }
  void skip_comment() {
    if (rest_.starts_with('#')) skip_to(rest_.find_first_of("\r\n"));
  }
  void skip_to(size_t place) { rest_.remove_prefix(std::min(place, rest_.size())); }

  std::string_view rest_;
  bool is_text_;
  /// In a bitmap, 1 is black.
  bool is_bitmap_;
  int channels_;
};

}  // namespace

bool begins_like_pnm(std::string_view bytes) {
  if (bytes.size() < 3 || bytes[0] != 'P' || bytes[1] < '1' || bytes[1] > '6') return false;
  const size_t next = bytes.find_first_not_of(pnm_blanks, 2);
  if (next == std::string_view::npos) return false;
  return bytes[next] == '#' || (next > 2 && bytes[next] >= '0' && bytes[next] <= '9');
}

StoredPicture decode_pnm(std::string_view bytes) { return {{PnmDecoder(bytes).decode()}}; }

}  // namespace convoy::detail
