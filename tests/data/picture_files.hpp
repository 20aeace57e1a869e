// Picture files of kinds that Convoy reads but does not write, made without its own encoders.
#pragma once

#include <cstdio>

// This needs <cstdio> before it.
#include <jpeglib.h>

#include <tiffio.h>
#include <webp/encode.h>
#include <webp/mux.h>
#include <zlib.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace convoy::test {

/// Each number in `size` bytes, lowest first.
inline std::string low_byte_first(int size, const std::vector<int64_t>& numbers) {
  std::string bytes;
  for (const int64_t number : numbers) {
    for (int i = 0; i < size; ++i) bytes += static_cast<char>(number >> 8 * i);
  }
  return bytes;
}

inline std::string high_byte_first(int size, const std::vector<int64_t>& numbers) {
  const std::string reversed = low_byte_first(size, {numbers.rbegin(), numbers.rend()});
  return {reversed.rbegin(), reversed.rend()};
}

inline std::string octets(const std::vector<int64_t>& numbers) {
  return low_byte_first(1, numbers);
}

inline const uint8_t* unsigned_data(const std::string& bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

inline std::string exif_block(int orientation, bool is_big_endian = false) {
  const auto pack = is_big_endian ? high_byte_first : low_byte_first;
  const auto entry = [&](int tag, int value) {
    return pack(2, {tag, 3}) + pack(4, {1}) + pack(2, {value, 0});
  };
  return (is_big_endian ? "MM" : "II") + pack(2, {42}) + pack(4, {8}) + pack(2, {2}) +
         entry(TIFFTAG_PHOTOMETRIC, 2) + entry(TIFFTAG_ORIENTATION, orientation) + pack(4, {0});
}

/// A valid ICC profile without tags. `space` is "GRAY", "RGB " or "CMYK".
inline std::string icc_profile(const std::string& space) {
  constexpr int size = 400;
  std::string profile = high_byte_first(4, {size, 0, 0x02000000}) + "mntr" + space + "XYZ ";
  profile += std::string(12, '\0') + "acsp" + std::string(28, '\0');
  profile += high_byte_first(4, {0xf6d6, 0x10000, 0xd32d});  // D50
  profile.resize(132);
  // libpng refuses a profile that compresses to almost nothing.
  while (profile.size() < size) profile += static_cast<char>(profile.size());
  return profile;
}

inline std::string png_chunk(const std::string& name, const std::string& contents) {
  const std::string body = name + contents;
  const auto checksum = static_cast<int64_t>(crc32(0, unsigned_data(body), body.size()));
  return high_byte_first(4, {std::ssize(contents)}) + body + high_byte_first(4, {checksum});
}

struct PngFile {
  int height, width, bits, colour_type;
  /// Unfiltered; for an interlaced file, those of one pass after another.
  std::vector<std::string> rows;
  std::string chunks_before = {}, chunks_after = {};
  bool is_interlaced = false;

  [[nodiscard]] std::string bytes() const {
    std::string plain;
    for (const std::string& row : rows) plain += '\0' + row;
    uLongf size = compressBound(plain.size());
    std::string packed(size, '\0');
    compress(reinterpret_cast<Bytef*>(packed.data()), &size, unsigned_data(plain), plain.size());
    const std::string header =
        high_byte_first(4, {width, height}) + octets({bits, colour_type, 0, 0, is_interlaced});
    return "\x89PNG\r\n\x1a\n" + png_chunk("IHDR", header) + chunks_before +
           png_chunk("IDAT", packed.substr(0, size)) + chunks_after + png_chunk("IEND", "");
  }
};

/// 8x8 pixels of one CMYK value, as it is to be stored.
inline std::string cmyk_jpeg(const std::string& pixel, J_COLOR_SPACE space, bool is_adobes) {
  jpeg_compress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  unsigned char* buffer = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &buffer, &size);
  jpeg.image_height = jpeg.image_width = 8;
  jpeg.input_components = 4;
  jpeg.in_color_space = JCS_CMYK;
  jpeg_set_defaults(&jpeg);
  jpeg_set_colorspace(&jpeg, space);
  jpeg_set_quality(&jpeg, 100, TRUE);
  jpeg_simple_progression(&jpeg);
  jpeg.write_Adobe_marker = is_adobes;
  jpeg_start_compress(&jpeg, TRUE);
  const std::string profile = icc_profile("CMYK");
  jpeg_write_icc_profile(&jpeg, unsigned_data(profile), profile.size());
  std::string pixels;
  for (int x = 0; x < 8; ++x) pixels += pixel;
  auto* row = reinterpret_cast<JSAMPROW>(pixels.data());
  for (int y = 0; y < 8; ++y) jpeg_write_scanlines(&jpeg, &row, 1);
  jpeg_finish_compress(&jpeg);
  std::string file(reinterpret_cast<char*>(buffer), size);
  jpeg_destroy_compress(&jpeg);
  std::free(buffer);
  return file;
}

inline std::string jpeg_with_segment(std::string jpeg, int marker, const std::string& contents) {
  return jpeg.insert(2, high_byte_first(2, {marker, std::ssize(contents) + 2}) + contents);
}

inline std::string jpeg_with_exif(const std::string& jpeg, const std::string& exif) {
  return jpeg_with_segment(jpeg, 0xffe1, "Exif" + octets({0, 0}) + exif);
}

inline std::string jpeg_with_xmp(const std::string& jpeg, const std::string& xmp) {
  return jpeg_with_segment(jpeg, 0xffe1, "http://ns.adobe.com/xap/1.0/" + octets({0}) + xmp);
}

/// Two pictures in the Multi-Picture Format, with the type of the second.
inline std::string multi_picture(const std::string& first, int type, const std::string& second) {
  constexpr int entries_at = 26, index_size = entries_at + 32;
  const std::string index = "II" + low_byte_first(2, {42, 8, 0, 1, 0xb002, 7}) +
                            low_byte_first(4, {32, entries_at, 0}) +
                            low_byte_first(4, {0x030000, 0, 0, 0}) +
                            low_byte_first(4, {type, 0, index_size + std::ssize(first) - 2, 0});
  return jpeg_with_segment(first, 0xffe2, "MPF" + octets({0}) + index) + second;
}

inline std::string lossy_webp(const std::string& rgba, int height, int width) {
  uint8_t* buffer = nullptr;
  const size_t size = WebPEncodeRGBA(unsigned_data(rgba), width, height, 4 * width, 100, &buffer);
  std::string file(reinterpret_cast<char*>(buffer), size);
  WebPFree(buffer);
  return file;
}

inline std::string webp_with_chunk(const std::string& webp, const char* name,
                                   const std::string& contents) {
  const WebPData bare{unsigned_data(webp), webp.size()},
      chunk{unsigned_data(contents), contents.size()};
  WebPMux* container = WebPMuxCreate(&bare, 0);
  WebPMuxSetChunk(container, name, &chunk, 0);
  WebPData whole{};
  WebPMuxAssemble(container, &whole);
  std::string file(reinterpret_cast<const char*>(whole.bytes), whole.size);
  WebPDataClear(&whole);
  WebPMuxDelete(container);
  return file;
}

struct TiffRecipe {
  int height, width, bits, samples, photometric;
  /// The strips, or the tiles if `tags` gives their size.
  std::vector<std::string> blocks;
  std::map<uint32_t, int> tags = {};
  std::vector<uint16_t> extra_samples = {};
  /// Red, green and blue.
  std::vector<std::vector<uint16_t>> colour_map = {};
  /// "a" adds a page.
  const char* mode = "w";
  std::string xmp = {};

  void write(const std::filesystem::path& path) const {
    TIFF* tiff = TIFFOpen(path.c_str(), mode);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, height);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, width);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, bits);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, samples);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, photometric);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    if (photometric == PHOTOMETRIC_YCBCR) TIFFSetField(tiff, TIFFTAG_YCBCRSUBSAMPLING, 2, 2);
    for (const auto& [tag, value] : tags) TIFFSetField(tiff, tag, value);
    if (!xmp.empty())
      TIFFSetField(tiff, TIFFTAG_XMLPACKET, static_cast<int>(xmp.size()), xmp.data());
    if (!extra_samples.empty()) {
      TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, static_cast<int>(extra_samples.size()),
                   extra_samples.data());
    }
    if (!colour_map.empty()) {
      TIFFSetField(tiff, TIFFTAG_COLORMAP, colour_map[0].data(), colour_map[1].data(),
                   colour_map[2].data());
    }
    const auto encode = TIFFIsTiled(tiff) ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip;
    uint32_t index = 0;
    for (std::string block : blocks) encode(tiff, index++, block.data(), std::ssize(block));
    TIFFClose(tiff);
  }
};

/// `tables` follows the 40-byte header: masks, or the palette.
inline std::string bmp_file(int height, int width, int bits, int coding, const std::string& tables,
                            const std::string& pixels) {
  const int64_t start = 54 + std::ssize(tables), colours = bits <= 8 ? std::ssize(tables) / 4 : 0;
  return "BM" + low_byte_first(4, {start + std::ssize(pixels), 0, start, 40, width, height}) +
         low_byte_first(2, {1, bits}) + low_byte_first(4, {coding, 0, 0, 0, colours, 0}) + tables +
         pixels;
}

}  // namespace convoy::test
