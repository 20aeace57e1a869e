#include <gif_lib.h>

#include <algorithm>
#include <memory>

#include "base/errors.hpp"
#include "data/pictures/codecs.hpp"
#include "data/pictures/pixels.hpp"
#include "data/pictures/raster.hpp"

namespace convoy::detail {
namespace {

/// Goes through the records one by one, since giflib's own loop would decode a whole animation.
class GifReader {
 public:
  explicit GifReader(std::string_view bytes) : size_(bytes.size()), unread_(bytes) {
    int error = 0;
    gif_.reset(DGifOpen(this, on_read, &error));
    if (!gif_) refuse(error);
  }
  GifReader(const GifReader&) = delete;
  GifReader& operator=(const GifReader&) = delete;

  Picture read() {
    if (!skip_to_frame()) fail("it holds no picture");
    Picture picture = read_frame();
    if (skip_to_frame()) fail("it is an animation; save each frame as a file of its own");
    return picture;
  }

 private:
  static int on_read(GifFileType* gif, GifByteType* to, int count) {
    auto& reader = *static_cast<GifReader*>(gif->UserData);
    const size_t copied = reader.unread_.copy(reinterpret_cast<char*>(to), count);
    reader.unread_.remove_prefix(copied);
    reader.is_cut_ = reader.is_cut_ || std::cmp_less(copied, count);
    return static_cast<int>(copied);
  }
  static void close(GifFileType* gif) { DGifCloseFile(gif, nullptr); }

  [[noreturn]] void refuse(int error) const {
    if (is_cut_) fail("it is truncated");
    const char* cause = GifErrorString(error);
    fail("its GIF data is damaged{}", cause ? fmt::format(" ({})", cause) : "");
  }
  void require(int status) const {
    if (status != GIF_OK) refuse(gif_->Error);
  }

  /// Says whether there was one before the file's end.
  bool skip_to_frame() {
    for (GifRecordType record{};; read_extension()) {
      require(DGifGetRecordType(gif_.get(), &record));
      if (record != EXTENSION_RECORD_TYPE) return record == IMAGE_DESC_RECORD_TYPE;
    }
  }

  void read_extension() {
    int code = 0;
    GifByteType* block = nullptr;  // its first byte is its length
    require(DGifGetExtension(gif_.get(), &code, &block));
    if (GraphicsControlBlock control; code == GRAPHICS_EXT_FUNC_CODE && block &&
                                      DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      transparent_ = control.TransparentColor;
    }
    while (block) require(DGifGetExtensionNext(gif_.get(), &block));
  }

  Picture read_frame() {
    // A code of 12 bits stands for fewer than 4096 pixels.
    constexpr double most_pixels_per_byte = 4096 / 1.5;
    require(DGifGetImageDesc(gif_.get()));
    const GifImageDesc& frame = gif_->Image;
    require_plausible_size(frame.Height, frame.Width);
    // Like browsers, this enlarges a screen that is too small for its frame.
    const int64_t height = std::max(gif_->SHeight, frame.Top + frame.Height);
    const int64_t width = std::max(gif_->SWidth, frame.Left + frame.Width);
    require_enough_bytes(size_, height, width, most_pixels_per_byte);

    const Tensor indices = allocate_raster(DType::u8, 1, height, width);
    const bool is_opaque = transparent_ == NO_TRANSPARENT_COLOR;
    const int background = frame.ColorMap ? 0 : gif_->SBackGroundColor;
    std::ranges::fill(levels_of<uint8_t>(indices), is_opaque ? background : transparent_);
    const auto read_rows = [&](int first, int step) {
      for (int y = first; y < frame.Height; y += step)
        require(DGifGetLine(gif_.get(), row_of(indices, frame.Top + y) + frame.Left, frame.Width));
    };
    read_rows(0, frame.Interlace ? 8 : 1);
    for (int step = 8; frame.Interlace && step > 1; step /= 2) read_rows(step / 2, step);

    std::vector<uint8_t> opacities(transparent_ + 1, 255);
    if (!is_opaque) opacities.back() = 0;
    return picture_from_indices(indices, palette(), {}, opacities);
  }

  [[nodiscard]] Palette palette() const {
    const ColorMapObject* map = gif_->Image.ColorMap ? gif_->Image.ColorMap : gif_->SColorMap;
    if (!map) fail("it has no palette");
    Palette colours;
    for (const GifColorType& colour : std::span(map->Colors, map->ColorCount))
      colours.push_back({colour.Red, colour.Green, colour.Blue});
    return colours;
  }

  size_t size_;
  std::string_view unread_;
  bool is_cut_ = false;
  int transparent_ = NO_TRANSPARENT_COLOR;
  std::unique_ptr<GifFileType, decltype(&close)> gif_{nullptr, close};
};

}  // namespace

StoredPicture decode_gif(std::string_view bytes) { return {GifReader(bytes).read()}; }

}  // namespace convoy::detail
