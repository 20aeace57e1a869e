// libpng reports errors by longjmp, so everything with a destructor is a member of the decoder or
// the encoder, or lives only between two calls into the library.
#include <png.h>
#include <zlib.h>

#include <bit>
#include <charconv>
#include <csetjmp>
#include <functional>

#include "base/limits.hpp"
#include "data/pictures/binary_fields.hpp"
#include "data/pictures/callback_failure.hpp"
#include "data/pictures/codecs.hpp"
#include "data/pictures/output_rows.hpp"
#include "data/pictures/raster.hpp"

namespace convoy::detail {
namespace {

[[noreturn]] void on_png_error(png_structp png, png_const_charp message) {
  static_cast<CallbackFailure*>(png_get_error_ptr(png))->record(message);
  png_longjmp(png, 1);
}

void on_png_warning(png_structp, png_const_charp) {}

/// Sizes are ours to limit, and a flawed profile or note is no reason to give up on the pixels.
void relax_png_checks(png_structp png) {
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_benign_errors(png, 1);
  png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
}

/// The bytes of ImageMagick's text form: an empty line, a name, a length, and then lines of hex.
std::string raw_profile(std::string_view text) {
  for (int line = 0; line < 3; ++line) text.remove_prefix(text.find('\n') + 1);
  std::string digits(text), bytes;
  std::erase(digits, '\n');
  for (size_t at = 0; at + 2 <= digits.size(); at += 2) {
    uint8_t byte = 0;
    if (std::from_chars(&digits[at], &digits[at + 2], byte, 16).ec != std::errc()) break;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

/// Not every libpng knows APNG's chunks. The still picture is a frame only if an fcTL precedes it.
int64_t count_png_frames(std::string_view bytes) {
  constexpr size_t signature_size = 8, chunk_overhead = 12;
  const BinaryFields file(bytes, std::endian::big);
  int64_t frames = 0;
  bool is_still_a_frame = false;
  for (size_t at = signature_size; file.holds(at, chunk_overhead);
       at += chunk_overhead + file.u32(at)) {
    const std::string_view name = bytes.substr(at + 4, 4);
    if (name == "IDAT") break;
    if (name == "acTL") frames = file.u32(at + 8);
    if (name == "fcTL") is_still_a_frame = true;
  }
  return is_still_a_frame ? frames : frames + 1;
}

class PngDecoder {
 public:
  explicit PngDecoder(std::string_view bytes)
      : rest_(bytes),
        png_(
            png_create_read_struct(PNG_LIBPNG_VER_STRING, &failure_, on_png_error, on_png_warning)),
        info_(png_create_info_struct(png_)) {}
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;

  StoredPicture decode() {
    if (!info_) throw std::bad_alloc();
    read_raster();
    return {is_indexed() ? look_up_colours() : split_channels(), orientation()};
  }

 private:
  void read_raster() {
    constexpr double best_deflate_ratio = 1032;
    if (setjmp(png_jmpbuf(png_))) failure_.rethrow();
    const size_t file_size = rest_.size();
    relax_png_checks(png_);
    png_set_read_fn(png_, &rest_, on_read);
    png_read_info(png_, info_);
    const int64_t height = png_get_image_height(png_, info_);
    const int64_t width = png_get_image_width(png_, info_);
    const int bits = png_get_bit_depth(png_, info_);
    require_enough_bytes(file_size, height, width,
                         best_deflate_ratio * 8 / (bits * png_get_channels(png_, info_)));

    if (is_indexed()) {
      png_set_packing(png_);
    } else {
      png_set_expand(png_);  // scales grey of under 8 bits, and makes alpha of a transparent colour
    }
    if (std::endian::native == std::endian::little) png_set_swap(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);

    raster_ = allocate_raster(bits == 16 ? DType::u16 : DType::u8, png_get_channels(png_, info_),
                              height, width);
    for (int64_t row = 0; row < passes * height; ++row) {
      png_read_row(png_, row_of(raster_, row % height), nullptr);
    }
    png_read_end(png_, info_);  // EXIF may follow the pixels
  }

  [[nodiscard]] bool is_indexed() const {
    return png_get_color_type(png_, info_) == PNG_COLOR_TYPE_PALETTE;
  }

  [[nodiscard]] Picture split_channels() const {
    Picture picture = picture_from_raster(raster_);
    picture.colour_profile = profile();
    return picture;
  }

  [[nodiscard]] Picture look_up_colours() const {
    png_colorp colours = nullptr;
    png_bytep opacities = nullptr;
    int colour_count = 0, opacity_count = 0;
    png_get_PLTE(png_, info_, &colours, &colour_count);
    png_get_tRNS(png_, info_, &opacities, &opacity_count, nullptr);
    Palette palette;
    for (const auto [red, green, blue] : std::span(colours, colour_count)) {
      palette.push_back({red, green, blue});
    }
    return picture_from_indices(raster_, std::move(palette), profile(),
                                std::span(opacities, opacity_count));
  }

  [[nodiscard]] std::string profile() const {
    png_charp name = nullptr;
    png_bytep bytes = nullptr;
    png_uint_32 size = 0;
    int compression = 0;
    png_get_iCCP(png_, info_, &name, &compression, &bytes, &size);
    return std::string(as_chars(bytes, size));
  }

  [[nodiscard]] int orientation() const {
    png_bytep bytes = nullptr;
    png_uint_32 size = 0;
    png_get_eXIf_1(png_, info_, &size, &bytes);
    std::string exif(as_chars(bytes, size));
    std::string xmp(text("XML:com.adobe.xmp"));
    if (exif.empty()) exif = raw_profile(text("Raw profile type exif"));
    // Early versions of ImageMagick name the block for its place in a JPEG.
    if (exif.empty()) exif = raw_profile(text("Raw profile type APP1"));
    if (xmp.empty()) xmp = raw_profile(text("Raw profile type xmp"));
    return orientation_in(exif, xmp);
  }

  /// Of a text chunk of any kind; empty if none has the keyword.
  [[nodiscard]] std::string_view text(std::string_view keyword) const {
    png_textp chunks = nullptr;
    const int count = png_get_text(png_, info_, &chunks, nullptr);
    for (const png_text& chunk : std::span(chunks, count)) {
      if (chunk.key == keyword && chunk.text != nullptr) return chunk.text;
    }
    return {};
  }

  static void on_read(png_structp png, png_bytep to, size_t count) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
    // libpng would make room for a chunk on the word of its header.
    const bool is_header = (png_get_io_state(png) & PNG_IO_CHUNK_HDR) != 0;
    const auto promised = [&] {
      return png_get_uint_32(reinterpret_cast<png_const_bytep>(rest.data()));
    };
    if (rest.size() < count || (is_header && rest.size() - count < promised()))
      png_error(png, "it is truncated");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(to), count));
  }

  std::string_view rest_;
  CallbackFailure failure_;
  Tensor raster_;
  png_structp png_;
  png_infop info_;
};

class PngEncoder {
 public:
  PngEncoder(const Picture& picture, std::function<void(std::string_view)> append)
      : rows_(picture, {.grey = true,
                        .sixteen_bits = true,
                        .alpha = true,
                        .palette = true,
                        .palette_opacities = true}),
        palette_(picture.palette),
        append_(std::move(append)),
        png_(png_create_write_struct(PNG_LIBPNG_VER_STRING, &failure_, on_png_error,
                                     on_png_warning)),
        info_(png_create_info_struct(png_)) {}
  ~PngEncoder() { png_destroy_write_struct(&png_, &info_); }
  PngEncoder(const PngEncoder&) = delete;
  PngEncoder& operator=(const PngEncoder&) = delete;

  void encode() {
    if (!info_) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_))) failure_.rethrow();
    relax_png_checks(png_);
    png_set_write_fn(png_, this, on_write, [](png_structp) {});
    choose_compression();
    write_header();
    if (std::endian::native == std::endian::little) png_set_swap(png_);
    for (int64_t y = 0; y < rows_.height(); ++y) png_write_row(png_, rows_.row(y));
    png_write_end(png_, nullptr);
  }

 private:
  /// What prediction leaves of a photograph is noise, in which deflate's search for repeats takes
  /// most of the time and finds little; the flat parts of a mask become runs.
  void choose_compression() {
    png_set_filter(png_, PNG_FILTER_TYPE_BASE, PNG_FILTER_PAETH);
    png_set_compression_strategy(png_, Z_RLE);
    png_set_compression_buffer_size(png_, size_t{1} << 16);
  }

  void write_header() {
    const int direct_type = (rows_.is_grey() ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB) |
                            (rows_.has_alpha() ? PNG_COLOR_MASK_ALPHA : 0);
    png_set_IHDR(png_, info_, rows_.width(), rows_.height(), rows_.bits(),
                 rows_.is_indexed() ? PNG_COLOR_TYPE_PALETTE : direct_type, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_BASE, PNG_FILTER_TYPE_BASE);
    if (rows_.is_indexed()) set_palette();
    if (const std::string_view profile = rows_.colour_profile(); !profile.empty()) {
      png_set_iCCP(png_, info_, "ICC profile", PNG_COMPRESSION_TYPE_BASE,
                   reinterpret_cast<png_const_bytep>(profile.data()), profile.size());
    }
    png_write_info(png_, info_);
  }

  void set_palette() {
    std::array<png_color, PNG_MAX_PALETTE_LENGTH> colours{};
    for (size_t i = 0; i < palette_.size(); ++i) {
      colours[i] = {palette_[i][0], palette_[i][1], palette_[i][2]};
    }
    png_set_PLTE(png_, info_, colours.data(), std::ssize(palette_));
    if (const std::vector<uint8_t>& opacities = rows_.opacities(); !opacities.empty()) {
      png_set_tRNS(png_, info_, opacities.data(), std::ssize(opacities), nullptr);
    }
  }

  static void on_write(png_structp png, png_bytep bytes, size_t count) {
    auto& encoder = *static_cast<PngEncoder*>(png_get_io_ptr(png));
    if (!encoder.failure_.attempt([&] { encoder.append_(as_chars(bytes, count)); })) {
      png_longjmp(png, 1);
    }
  }

  OutputRows rows_;
  const Palette& palette_;
  std::function<void(std::string_view)> append_;
  CallbackFailure failure_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

StoredPicture decode_png(std::string_view bytes) {
  if (const int64_t frames = count_png_frames(bytes); frames > 1) {
    fail("it is an animation of {} frames; save each as a file of its own", frames);
  }
  return PngDecoder(bytes).decode();
}

std::optional<PictureGeometry> png_geometry(std::string_view bytes) {
  // A chunk is the length of its data, its type, the data and a checksum.
  constexpr size_t first_chunk = 8, type_at = 4, data_at = 8, overhead = 12;
  const BinaryFields fields(bytes, std::endian::big);
  if (!fields.holds(first_chunk, data_at + 8) || bytes.substr(first_chunk + type_at, 4) != "IHDR")
    return std::nullopt;
  const Size2 size{fields.u32(first_chunk + data_at + 4), fields.u32(first_chunk + data_at)};
  if (std::ranges::min(size) < 1 || std::ranges::max(size) > limits::picture_side)
    return std::nullopt;
  for (size_t at = first_chunk; fields.holds(at, overhead); at += overhead + fields.u32(at)) {
    const std::string_view type = bytes.substr(at + type_at, 4), data = bytes.substr(at + data_at);
    if (type == "IEND") return PictureGeometry{size};
    if (type == "eXIf" || data.starts_with("XML:com.adobe.xmp") || data.starts_with("Raw profile"))
      break;
  }
  return std::nullopt;
}

void write_png(PendingFile& file, const Picture& picture) {
  PngEncoder(picture, [&](std::string_view bytes) { file.append(bytes); }).encode();
}

std::string encode_png(const Picture& picture) {
  std::string file;
  PngEncoder(picture, [&](std::string_view bytes) { file += bytes; }).encode();
  return file;
}

}  // namespace convoy::detail
