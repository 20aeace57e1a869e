// libjpeg reports errors by longjmp, so everything with a destructor is a member of the decoder or
// the encoder, or lives only between two calls into the library.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <memory>

// These need <cstdio> before them, and each other in this order.
#include <jpeglib.h>

#include <jerror.h>

#include "data/pictures/binary_fields.hpp"
#include "data/pictures/callback_failure.hpp"
#include "data/pictures/codecs.hpp"
#include "data/pictures/output_rows.hpp"
#include "data/pictures/raster.hpp"

namespace convoy::detail {
namespace {

struct JpegErrors : jpeg_error_mgr {
  JpegErrors() {
    jpeg_std_error(this);
    error_exit = on_error;
    emit_message = on_message;
  }

  [[noreturn]] static void on_error(j_common_ptr jpeg) {
    auto& errors = *static_cast<JpegErrors*>(jpeg->err);
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors.format_message(jpeg, message.data());
    errors.failure.record(errors.msg_code == JWRN_JPEG_EOF ? "it is truncated" : message.data());
    std::longjmp(errors.escape, 1);
  }

  /// libjpeg only warns of missing or damaged data, and paints the rest grey.
  static void on_message(j_common_ptr jpeg, int) {
    const int code = jpeg->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_MUST_RESYNC) {
      on_error(jpeg);
    }
  }

  CallbackFailure failure;
  std::jmp_buf escape{};
};

class JpegDecoder {
 public:
  JpegDecoder() { jpeg_.err = &errors_; }
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg_); }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;

  StoredPicture decode(std::string_view bytes) {
    read(bytes);
    if (has_further_jpeg_frames(bytes)) {
      fail("it has several frames; save each as a file of its own");
    }
    return {picture_, orientation_in(metadata(exif_prefix), metadata(xmp_prefix))};
  }

  PictureGeometry measure(std::string_view bytes) {
    if (setjmp(errors_.escape)) errors_.failure.rethrow();
    read_header(bytes);
    return {{jpeg_.image_height, jpeg_.image_width},
            orientation_in(metadata(exif_prefix), metadata(xmp_prefix))};
  }

 private:
  static constexpr int exif_marker = JPEG_APP0 + 1, profile_marker = JPEG_APP0 + 2;
  static constexpr std::string_view xmp_prefix = "http://ns.adobe.com/xap/1.0/";

  void read(std::string_view bytes) {
    if (setjmp(errors_.escape)) errors_.failure.rethrow();
    read_header(bytes);
    if (!jpeg_.arith_code) {  // Huffman codes spend at least a bit on each block
      require_enough_bytes(bytes.size(), jpeg_.image_height, jpeg_.image_width, 8 * DCTSIZE2);
    }
    read_profile();
    read_pixels();
  }

  void read_header(std::string_view bytes) {
    constexpr unsigned whole_marker = 0xffff;
    jpeg_create_decompress(&jpeg_);
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(&jpeg_, exif_marker, whole_marker);
    jpeg_save_markers(&jpeg_, profile_marker, whole_marker);
    jpeg_read_header(&jpeg_, TRUE);
  }

  void read_profile() {
    JOCTET* bytes = nullptr;
    unsigned size = 0;
    if (!jpeg_read_icc_profile(&jpeg_, &bytes, &size)) return;
    const std::unique_ptr<JOCTET, decltype(&std::free)> owner(bytes, std::free);
    picture_.colour_profile = as_chars(bytes, size);
  }

  void read_pixels() {
    const bool is_cmyk = jpeg_.out_color_space == JCS_CMYK;  // libjpeg converts YCCK to it
    const int channels = jpeg_.out_color_space == JCS_GRAYSCALE ? 1 : 3;
    if (channels == 3 && !is_cmyk) jpeg_.out_color_space = JCS_RGB;
    picture_.pixels = allocate_raster(DType::u8, channels, jpeg_.image_height, jpeg_.image_width);
    picture_.is_lossy = true;
    inks_.resize(is_cmyk ? size_t{4} * jpeg_.image_width : 0);

    jpeg_start_decompress(&jpeg_);
    while (jpeg_.output_scanline < jpeg_.output_height) {
      JSAMPROW row = row_of(picture_.pixels, jpeg_.output_scanline);
      JSAMPROW target = is_cmyk ? inks_.data() : row;
      jpeg_read_scanlines(&jpeg_, &target, 1);
      if (is_cmyk) convert_inks(row);
    }
  }

  void convert_inks(JSAMPLE* rgb) const {
    const uint32_t inversion = jpeg_.saw_Adobe_marker ? 255 : 0;  // Adobe stores 255 for no ink
    for (size_t at = 0; at < inks_.size(); at += 4) {
      for (size_t c = 0; c < 3; ++c) {
        *rgb++ = light_through_inks(inks_[at + c] ^ inversion, inks_[at + 3] ^ inversion, 255);
      }
    }
  }

  /// EXIF and XMP share a marker, and are told apart by how they begin.
  [[nodiscard]] std::string_view metadata(std::string_view prefix) const {
    for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker; marker = marker->next) {
      const std::string_view contents = as_chars(marker->data, marker->data_length);
      if (marker->marker == exif_marker && contents.starts_with(prefix)) return contents;
    }
    return {};
  }

  jpeg_decompress_struct jpeg_{};
  JpegErrors errors_;
  Picture picture_;
  std::vector<JSAMPLE> inks_;
};

class JpegEncoder {
 public:
  JpegEncoder(PendingFile& file, const Picture& picture)
      : file_(file), rows_(picture, {.grey = true}) {
    jpeg_.err = &errors_;
    jpeg_.client_data = this;
  }
  ~JpegEncoder() { jpeg_destroy_compress(&jpeg_); }
  JpegEncoder(const JpegEncoder&) = delete;
  JpegEncoder& operator=(const JpegEncoder&) = delete;

  void encode() {
    if (setjmp(errors_.escape)) errors_.failure.rethrow();
    write_header();
    while (jpeg_.next_scanline < jpeg_.image_height) {
      JSAMPROW row = rows_.row(jpeg_.next_scanline);
      jpeg_write_scanlines(&jpeg_, &row, 1);
    }
    jpeg_finish_compress(&jpeg_);
  }

 private:
  void write_header() {
    constexpr int quality = 95;
    jpeg_create_compress(&jpeg_);
    jpeg_.dest = &destination_;
    jpeg_.image_height = rows_.height();
    jpeg_.image_width = rows_.width();
    jpeg_.input_components = rows_.channels();
    jpeg_.in_color_space = rows_.is_grey() ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg_);
    jpeg_set_quality(&jpeg_, quality, TRUE);
    // By default colour is stored at half the resolution, which would undo an upscaler's work.
    jpeg_.comp_info[0].h_samp_factor = jpeg_.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&jpeg_, TRUE);
    if (const std::string_view profile = rows_.colour_profile(); !profile.empty()) {
      jpeg_write_icc_profile(&jpeg_, reinterpret_cast<const JOCTET*>(profile.data()),
                             profile.size());
    }
  }

  /// Sends all but the last `unused` bytes of the buffer to the file, and starts it afresh.
  static void drain(j_compress_ptr jpeg, size_t unused) {
    auto& encoder = *static_cast<JpegEncoder*>(jpeg->client_data);
    const std::string_view bytes = as_chars(encoder.buffer_.data(), buffer_size - unused);
    if (!encoder.errors_.failure.attempt([&] { encoder.file_.append(bytes); })) {
      std::longjmp(encoder.errors_.escape, 1);
    }
    jpeg->dest->next_output_byte = encoder.buffer_.data();
    jpeg->dest->free_in_buffer = buffer_size;
  }
  static void on_start(j_compress_ptr jpeg) { drain(jpeg, buffer_size); }
  static boolean on_full(j_compress_ptr jpeg) {
    drain(jpeg, 0);
    return TRUE;
  }
  static void on_end(j_compress_ptr jpeg) { drain(jpeg, jpeg->dest->free_in_buffer); }

  static constexpr size_t buffer_size = size_t{1} << 16;

  PendingFile& file_;
  OutputRows rows_;
  std::vector<JOCTET> buffer_ = std::vector<JOCTET>(buffer_size);
  jpeg_destination_mgr destination_{nullptr, 0, on_start, on_full, on_end};
  jpeg_compress_struct jpeg_{};
  JpegErrors errors_;
};

}  // namespace

StoredPicture decode_jpeg(std::string_view bytes) { return JpegDecoder().decode(bytes); }

std::optional<PictureGeometry> jpeg_geometry(std::string_view start) try {
  return JpegDecoder().measure(start);
} catch (const Error&) {
  return std::nullopt;
}

void write_jpeg(PendingFile& file, const Picture& picture) { JpegEncoder(file, picture).encode(); }

}  // namespace convoy::detail
