#include <csetjmp>
#include <cstdio>

// These need <cstdio> before them, and each other in this order.
#include <jpeglib.h>

#include <jerror.h>

#include "data/pictures/picture.hpp"
#include "graph/errors.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {
namespace {

/// libjpeg reports errors by longjmp, so everything with a destructor lives out here.
class JpegDecoder {
 public:
  JpegDecoder() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg_); }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;

  Tensor decode(std::string_view bytes) {
    if (setjmp(escape_)) fail("{}", message_.data());
    jpeg_create_decompress(&jpeg_);
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_read_header(&jpeg_, TRUE);
    const bool is_cmyk = jpeg_.out_color_space == JCS_CMYK;
    const int channels = jpeg_.out_color_space == JCS_GRAYSCALE ? 1 : 3;
    if (channels == 3 && !is_cmyk) jpeg_.out_color_space = JCS_RGB;
    picture_ = allocate_picture(DType::u8, channels, jpeg_.image_height, jpeg_.image_width);
    inks_.resize(is_cmyk ? size_t{4} * jpeg_.image_width : 0);

    jpeg_start_decompress(&jpeg_);
    auto* row = static_cast<JSAMPLE*>(address_of(picture_));
    for (; jpeg_.output_scanline < jpeg_.output_height;
         row += size_t{jpeg_.output_width} * channels) {
      JSAMPROW target = is_cmyk ? inks_.data() : row;
      jpeg_read_scanlines(&jpeg_, &target, 1);
      if (is_cmyk) convert_inks(row);
    }
    return picture_;
  }

 private:
  /// Adobe's convention, which CMYK files follow, stores 255 for no ink.
  void convert_inks(JSAMPLE* rgb) const {
    for (size_t at = 0; at < inks_.size(); at += 4) {
      for (size_t c = 0; c < 3; ++c) *rgb++ = (inks_[at + c] * inks_[at + 3] + 127) / 255;
    }
  }

  static void on_error(j_common_ptr jpeg) {
    auto& decoder = *static_cast<JpegDecoder*>(jpeg->client_data);
    jpeg->err->format_message(jpeg, decoder.message_.data());
    std::longjmp(decoder.escape_, 1);
  }

  /// libjpeg only warns of missing or damaged data, and paints the rest grey.
  static void on_message(j_common_ptr jpeg, int) {
    const int code = jpeg->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_MUST_RESYNC) {
      on_error(jpeg);
    }
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
  Tensor picture_;
  std::vector<JSAMPLE> inks_;
};

}  // namespace

Tensor decode_jpeg(std::string_view bytes) { return JpegDecoder().decode(bytes); }

}  // namespace convoy::detail
