// Windows and OS/2 bitmaps: a 14-byte file header, one of several growing information headers, any
// palette, and rows that are padded to four bytes and usually run from the bottom up.
#include <algorithm>
#include <cstring>

#include "data/pictures/binary_fields.hpp"
#include "data/pictures/codecs.hpp"
#include "data/pictures/raster.hpp"

namespace convoy::detail {
namespace {

/// Offsets from the start of the file.
namespace bmp_at {
constexpr size_t pixels_offset = 10, header = 14, width = 18, height = 22, bits = 28, coding = 30,
                 palette_size = 46, masks = 54, colour_space = 70, profile_offset = 126,
                 profile_size = 130;
constexpr size_t core_height = 20, core_bits = 24;
}  // namespace bmp_at

constexpr uint32_t bmp_core_header = 12, bmp_header_with_alpha = 56, bmp_header_with_profile = 124;

namespace bmp_coding {
constexpr uint32_t plain = 0, runs_of_8 = 1, runs_of_4 = 2, masks = 3, masks_with_alpha = 6;
}

/// The bits of a pixel that hold one channel.
class BmpChannel {
 public:
  explicit BmpChannel(uint32_t mask)
      : mask_(mask), shift_(mask == 0 ? 0 : std::countr_zero(mask)) {}

  [[nodiscard]] uint8_t of(uint32_t pixel) const {
    const uint32_t value = (pixel & mask_) >> shift_, full = mask_ >> shift_;
    return full == 255 || full == 0 ? value : rescale(value, full, 255);
  }

 private:
  uint32_t mask_;
  int shift_;
};

class BmpDecoder {
 public:
  explicit BmpDecoder(std::string_view bytes)
      : file_(bytes, std::endian::little),
        header_size_(file_.u32(bmp_at::header)),
        pixels_at_(file_.u32(bmp_at::pixels_offset)) {
    if (header_size_ == bmp_core_header) {
      width_ = file_.u16(bmp_at::width);
      height_ = file_.u16(bmp_at::core_height);
      bits_ = file_.u16(bmp_at::core_bits);
    } else {
      width_ = static_cast<int32_t>(file_.u32(bmp_at::width));
      height_ = static_cast<int32_t>(file_.u32(bmp_at::height));
      bits_ = file_.u16(bmp_at::bits);
      coding_ = file_.u32(bmp_at::coding);
    }
    is_top_down_ = height_ < 0;
    height_ = std::abs(height_);
    require_plausible_size(height_, width_);
  }

  [[nodiscard]] Picture decode() const {
    using namespace bmp_coding;
    const bool is_indexed = bits_ == 1 || bits_ == 2 || bits_ == 4 || bits_ == 8;
    const bool is_direct = bits_ == 16 || bits_ == 24 || bits_ == 32;
    if (is_indexed && coding_ == plain) return look_up_colours(read_indices());
    if ((bits_ == 8 && coding_ == runs_of_8) || (bits_ == 4 && coding_ == runs_of_4)) {
      return look_up_colours(read_runs());
    }
    if (!is_direct || (coding_ != plain && coding_ != masks && coding_ != masks_with_alpha)) {
      fail("it is a BMP of an unknown kind: {} bits a pixel, with compression {}", bits_, coding_);
    }
    Picture picture = picture_from_raster(read_colours());
    picture.colour_profile = profile();
    return picture;
  }

 private:
  [[nodiscard]] uint8_t* target_row(const Tensor& raster, int64_t stored_row) const {
    return row_of(raster, is_top_down_ ? stored_row : height_ - 1 - stored_row);
  }
  [[nodiscard]] size_t row_at(int64_t stored_row) const {
    return pixels_at_ + stored_row * ((width_ * bits_ + 31) / 32 * 4);
  }

  [[nodiscard]] Tensor read_indices() const {
    require_enough_bytes(file_.size(), height_, width_, 8.0 / bits_);
    Tensor indices = allocate_raster(DType::u8, 1, height_, width_);
    for (int64_t y = 0; y < height_; ++y) {
      const uint8_t* from = file_.bytes(row_at(y), (width_ * bits_ + 7) / 8);
      uint8_t* to = target_row(indices, y);
      for (int64_t x = 0; x < width_; ++x) to[x] = packed_sample(from, x, bits_);
    }
    return indices;
  }

  /// Pairs of a count and a value. With a count of zero, the value is a command.
  [[nodiscard]] Tensor read_runs() const {
    constexpr uint32_t end_of_row = 0, end_of_picture = 1, jump = 2;
    constexpr double longest_run = 255;
    require_enough_bytes(file_.size(), height_, width_, longest_run * longest_run);
    Tensor indices = allocate_raster(DType::u8, 1, height_, width_);
    std::memset(row_of(indices, 0), 0, indices.size());  // for what is jumped over

    size_t at = pixels_at_;
    for (int64_t x = 0, y = 0; y < height_;) {
      // Some programs let a run reach into the row's padding.
      const auto paint = [&](const uint8_t* packed, int64_t count, int64_t period) {
        uint8_t* row = target_row(indices, y);
        for (int64_t i = 0; i < count && x < width_; ++i) {
          row[x++] = packed_sample(packed, i % period, bits_);
        }
      };
      const uint32_t count = file_.u8(at), value = file_.u8(at + 1);
      at += 2;
      if (count > 0) {
        paint(file_.bytes(at - 1, 1), count, 8 / bits_);
      } else if (value == end_of_row) {
        x = 0;
        y += 1;
      } else if (value == end_of_picture) {
        break;
      } else if (value == jump) {
        x += file_.u8(at);
        y += file_.u8(at + 1);
        at += 2;
      } else {  // so many pixels, spelled out and padded to two bytes
        const size_t size = (value * bits_ + 15) / 16 * size_t{2};
        paint(file_.bytes(at, size), value, value);
        at += size;
      }
    }
    return indices;
  }

  [[nodiscard]] Picture look_up_colours(const Tensor& indices) const {
    const bool is_core = header_size_ == bmp_core_header;
    const uint32_t most = 1U << bits_, used = is_core ? 0 : file_.u32(bmp_at::palette_size);
    const size_t entry_size = is_core ? 3 : 4;
    Palette palette(used == 0 ? most : std::min(used, most));
    bool is_grey_ramp = true;
    for (size_t i = 0; i < palette.size(); ++i) {
      const uint8_t* bgr = file_.bytes(bmp_at::header + header_size_ + i * entry_size, 3);
      palette[i] = {bgr[2], bgr[1], bgr[0]};
      is_grey_ramp = is_grey_ramp && bgr[0] == i && bgr[1] == i && bgr[2] == i;
    }
    // The format has no other way to store a grey picture.
    if (is_grey_ramp && palette.size() == 256)
      return {.pixels = indices, .colour_profile = profile()};
    return picture_from_indices(indices, std::move(palette), profile());
  }

  /// Red, green, blue and perhaps alpha. Without masks, a pixel's fourth byte means nothing.
  [[nodiscard]] std::vector<BmpChannel> channels() const {
    if (coding_ == bmp_coding::plain) {
      if (bits_ == 16) return {BmpChannel(0x7c00), BmpChannel(0x3e0), BmpChannel(0x1f)};
      return {BmpChannel(0xff0000), BmpChannel(0xff00), BmpChannel(0xff)};
    }
    const auto mask = [&](size_t c) { return file_.u32(bmp_at::masks + 4 * c); };
    std::vector channels{BmpChannel(mask(0)), BmpChannel(mask(1)), BmpChannel(mask(2))};
    const bool has_fourth_mask =
        header_size_ >= bmp_header_with_alpha || coding_ == bmp_coding::masks_with_alpha;
    if (has_fourth_mask && mask(3) != 0) channels.emplace_back(mask(3));
    return channels;
  }

  [[nodiscard]] Tensor read_colours() const {
    require_enough_bytes(file_.size(), height_, width_, 8.0 / bits_);
    const std::vector<BmpChannel> stored = channels();
    const size_t pixel_bytes = bits_ / 8;
    Tensor raster = allocate_raster(DType::u8, std::ssize(stored), height_, width_);
    for (int64_t y = 0; y < height_; ++y) {
      uint8_t* to = target_row(raster, y);
      const size_t start = row_at(y);
      for (int64_t x = 0; x < width_; ++x) {
        const uint32_t pixel = file_.number(start + x * pixel_bytes, pixel_bytes);
        for (const BmpChannel& channel : stored) *to++ = channel.of(pixel);
      }
    }
    return raster;
  }

  [[nodiscard]] std::string profile() const {
    constexpr uint32_t embedded = 0x4d424544;  // "MBED"
    if (header_size_ != bmp_header_with_profile || file_.u32(bmp_at::colour_space) != embedded) {
      return {};
    }
    const size_t at = bmp_at::header + file_.u32(bmp_at::profile_offset);
    const size_t size = file_.u32(bmp_at::profile_size);
    return std::string(as_chars(file_.bytes(at, size), size));
  }

  BinaryFields file_;
  uint32_t header_size_;
  size_t pixels_at_;
  int64_t height_ = 0, width_ = 0;
  int bits_ = 0;
  uint32_t coding_ = bmp_coding::plain;
  bool is_top_down_ = false;
};

}  // namespace

bool begins_like_bmp(std::string_view bytes) {
  constexpr std::array<uint32_t, 7> header_sizes = {12, 40, 52, 56, 64, 108, 124};
  const BinaryFields file(bytes, std::endian::little);
  return bytes.starts_with("BM") && file.holds(bmp_at::header, 4) &&
         std::ranges::count(header_sizes, file.u32(bmp_at::header)) > 0;
}

StoredPicture decode_bmp(std::string_view bytes) { return {BmpDecoder(bytes).decode()}; }

}  // namespace convoy::detail
