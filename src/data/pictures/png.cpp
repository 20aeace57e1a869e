#include <png.h>

#include <bit>
#include <csetjmp>
#include <cstring>

#include "data/pictures/picture.hpp"
#include "graph/errors.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {
namespace {

/// libpng reports errors by longjmp, so everything with a destructor lives out here.
class PngDecoder {
 public:
  explicit PngDecoder(std::string_view bytes)
      : rest_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error,
                                    [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {}
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;

  Tensor decode() {
    if (!info_) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_))) fail("{}", message_);
    png_set_read_fn(png_, this, on_read);
    png_read_info(png_, info_);
    png_set_expand(png_);
    png_set_strip_alpha(png_);
    if (std::endian::native == std::endian::little) png_set_swap(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);

    const int64_t height = png_get_image_height(png_, info_);
    picture_ =
        allocate_picture(png_get_bit_depth(png_, info_) == 16 ? DType::u16 : DType::u8,
                         png_get_channels(png_, info_), height, png_get_image_width(png_, info_));
    auto* pixels = static_cast<png_bytep>(address_of(picture_));
    for (int64_t row = 0; row < passes * height; ++row) {
      png_read_row(png_, pixels + row % height * png_get_rowbytes(png_, info_), nullptr);
    }
    return picture_;
  }

 private:
  static void on_error(png_structp png, png_const_charp message) {
    static_cast<PngDecoder*>(png_get_error_ptr(png))->message_ = message;
    png_longjmp(png, 1);
  }

  static void on_read(png_structp png, png_bytep to, size_t count) {
    std::string_view& rest = static_cast<PngDecoder*>(png_get_io_ptr(png))->rest_;
    if (rest.size() < count) png_error(png, "it is truncated");
    std::memcpy(to, rest.data(), count);
    rest.remove_prefix(count);
  }

  std::string_view rest_;
  std::string message_;
  Tensor picture_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

Tensor decode_png(std::string_view bytes) { return PngDecoder(bytes).decode(); }

std::string encode_png(const Tensor& picture) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.height = picture.dim(2);
  image.width = picture.dim(3);
  image.format = picture.dim(1) == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, address_of(picture), 0, nullptr) ==
      0) {
    fail("cannot encode {} as PNG: {}", type_of(picture), image.message);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace convoy::detail
