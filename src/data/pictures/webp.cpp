#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include <algorithm>
#include <memory>

#include "data/pictures/binary_fields.hpp"
#include "data/pictures/codecs.hpp"
#include "data/pictures/output_rows.hpp"
#include "data/pictures/raster.hpp"

namespace convoy::detail {
namespace {

/// Calls one of libwebp's clean-up functions at the end of a scope.
template <class T>
std::unique_ptr<T, void (*)(T*)> released_by(void (*release)(T*), T* resource) {
  return {resource, release};
}

WebPData as_webp_data(std::string_view bytes) {
  return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

void require_webp_success(VP8StatusCode status) {
  if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
  if (status == VP8_STATUS_NOT_ENOUGH_DATA) fail("it is truncated");
  if (status != VP8_STATUS_OK) fail("its WebP data is damaged");
}

Tensor decode_webp_raster(const WebPData& file, WebPDecoderConfig& config) {
  const WebPBitstreamFeatures& features = config.input;
  const int channels = features.has_alpha ? 4 : 3;
  Tensor raster = allocate_raster(DType::u8, channels, features.height, features.width);
  config.output.colorspace = features.has_alpha ? MODE_RGBA : MODE_RGB;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = {row_of(raster, 0), features.width * channels,
                          static_cast<size_t>(raster.size())};
  require_webp_success(WebPDecode(file.bytes, file.size, &config));
  return raster;
}

/// Nothing if there is no such chunk, or the container is too damaged to say.
std::string webp_chunk(const WebPData& file, const char* name) {
  const auto container = released_by(WebPDemuxDelete, WebPDemux(&file));
  WebPChunkIterator found;
  if (!container || !WebPDemuxGetChunk(container.get(), name, 1, &found)) return {};
  const auto release = released_by(WebPDemuxReleaseChunkIterator, &found);
  return std::string(as_chars(found.chunk.bytes, found.chunk.size));
}

/// The encoder takes no rows, so this is a whole copy.
void fill_webp_canvas(WebPPicture& canvas, OutputRows& rows) {
  canvas.use_argb = 1;
  canvas.height = rows.height();
  canvas.width = rows.width();
  if (!WebPPictureAlloc(&canvas)) throw std::bad_alloc();
  for (int64_t y = 0; y < canvas.height; ++y) {
    const uint8_t* pixel = rows.row(y);
    for (uint32_t& argb : std::span(canvas.argb + y * canvas.argb_stride, canvas.width)) {
      const uint32_t opacity = rows.has_alpha() ? pixel[3] : 255;
      argb = opacity << 24 | pixel[0] << 16 | pixel[1] << 8 | pixel[2];
      pixel += rows.channels();
    }
  }
}

void compress_webp(OutputRows& rows, WebPMemoryWriter& output) {
  constexpr int effort = 1;  // of 9
  WebPConfig config;
  WebPPicture canvas;
  if (!WebPConfigInit(&config) || !WebPConfigLosslessPreset(&config, effort) ||
      !WebPPictureInit(&canvas)) {
    fail("this libwebp is not the version that Convoy was built for");
  }
  config.exact = 1;  // keeps the colours of transparent pixels
  const auto release = released_by(WebPPictureFree, &canvas);
  fill_webp_canvas(canvas, rows);
  canvas.writer = WebPMemoryWrite;
  canvas.custom_ptr = &output;
  if (WebPEncode(&config, &canvas)) return;
  if (canvas.error_code == VP8_ENC_ERROR_OUT_OF_MEMORY) throw std::bad_alloc();
  fail("libwebp failed with error {}", static_cast<int>(canvas.error_code));
}

void append_with_profile(PendingFile& file, const WebPData& bare, const WebPData& profile) {
  const auto container = released_by(WebPMuxDelete, WebPMuxCreate(&bare, /*copy_data=*/0));
  WebPData whole{};
  const auto release = released_by(WebPDataClear, &whole);
  if (!container ||
      WebPMuxSetChunk(container.get(), "ICCP", &profile, /*copy_data=*/0) != WEBP_MUX_OK ||
      WebPMuxAssemble(container.get(), &whole) != WEBP_MUX_OK) {
    fail("libwebp could not add the colour profile");
  }
  file.append(as_chars(whole.bytes, whole.size));
}

}  // namespace

StoredPicture decode_webp(std::string_view bytes) {
  constexpr int lossless_format = 2;
  // libwebp would overlook a cut after the pixels, which is where the orientation is.
  if (BinaryFields(bytes, std::endian::little).u32(4) > bytes.size() - 8) fail("it is truncated");
  const WebPData file = as_webp_data(bytes);
  WebPDecoderConfig config;
  if (!WebPInitDecoderConfig(&config)) {
    fail("this libwebp is not the version that Convoy was built for");
  }
  require_webp_success(WebPGetFeatures(file.bytes, file.size, &config.input));
  if (config.input.has_animation) fail("it is an animation; save each frame as a file of its own");

  Picture picture = picture_from_raster(decode_webp_raster(file, config));
  picture.colour_profile = webp_chunk(file, "ICCP");
  picture.is_lossy = config.input.format != lossless_format;
  return {std::move(picture), orientation_in(webp_chunk(file, "EXIF"), webp_chunk(file, "XMP "))};
}

void write_webp(PendingFile& file, const Picture& picture) {
  OutputRows rows(picture, {.alpha = true});
  if (std::max(rows.height(), rows.width()) > WEBP_MAX_DIMENSION) {
    fail("it has {}x{} pixels, and WebP holds {} a side", rows.height(), rows.width(),
         WEBP_MAX_DIMENSION);
  }
  WebPMemoryWriter bare;
  WebPMemoryWriterInit(&bare);
  const auto release = released_by(WebPMemoryWriterClear, &bare);
  compress_webp(rows, bare);
  if (rows.colour_profile().empty()) {
    file.append(as_chars(bare.mem, bare.size));
  } else {
    append_with_profile(file, {bare.mem, bare.size}, as_webp_data(rows.colour_profile()));
  }
}

}  // namespace convoy::detail
