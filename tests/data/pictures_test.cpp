#include <sys/resource.h>

#include <bit>
#include <csignal>
#include <future>
#include <map>
#include <random>
#include <utility>

#include "base/errors.hpp"
#include "data/picture_files.hpp"
#include "data/pictures/picture.hpp"
#include "graph/tensor_data.hpp"
#include "support/testing.hpp"

namespace convoy::detail {
namespace {

using namespace test;
using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::IsEmpty;

template <class Sample = uint8_t>
Tensor raster(int64_t channels, int64_t height, int64_t width,
              const std::vector<int>& interleaved) {
  Tensor tensor =
      allocate_tensor({dtype_of<Sample>(), {1, channels, height, width}}, Device::cpu());
  std::ranges::copy(interleaved, static_cast<Sample*>(address_of(tensor)));
  return tensor;
}

template <class Sample = uint8_t>
Tensor speckled(int64_t channels, int64_t height, int64_t width) {
  std::mt19937 random(channels);
  std::vector<int> samples(channels * height * width);
  for (int& sample : samples) sample = static_cast<Sample>(random());
  return raster<Sample>(channels, height, width, samples);
}

/// Interleaved; none for an undefined tensor.
std::vector<int> samples_of(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  const auto copy = [&](const auto* first) {
    return std::vector<int>(first, first + tensor.size());
  };
  if (tensor.dtype() == DType::u8) return copy(static_cast<uint8_t*>(address_of(tensor)));
  return copy(static_cast<uint16_t*>(address_of(tensor)));
}

MATCHER_P(IsWithin, tolerance, "") {
  return std::abs(std::get<0>(arg) - std::get<1>(arg)) <= tolerance;
}

auto is_filled_with(const std::vector<int>& pixel, int count, int tolerance) {
  std::vector<int> samples;
  for (int i = 0; i < count; ++i) samples.insert(samples.end(), pixel.begin(), pixel.end());
  return testing::Pointwise(IsWithin(tolerance), samples);
}

void expect_same_picture(const Picture& actual, const Picture& expected) {
  EXPECT_EQ(type_of(actual.pixels), type_of(expected.pixels));
  EXPECT_EQ(samples_of(actual.pixels), samples_of(expected.pixels));
  EXPECT_EQ(samples_of(actual.alpha), samples_of(expected.alpha));
  EXPECT_EQ(actual.colour_profile, expected.colour_profile);
}

class PictureFiles : public testing::Test {
 protected:
  // The libraries underneath print unless they are told otherwise.
  void SetUp() override { testing::internal::CaptureStderr(); }
  void TearDown() override { EXPECT_EQ(testing::internal::GetCapturedStderr(), ""); }

  /// Under a name that says nothing of the format.
  [[nodiscard]] Picture decoded(std::string_view bytes) const {
    write_file(folder / "picture", bytes);
    return read_picture(folder / "picture");
  }
  [[nodiscard]] Picture decoded(const TiffRecipe& tiff) const {
    tiff.write(folder / "picture");
    return read_picture(folder / "picture");
  }
  [[nodiscard]] std::string encoded(const std::string& suffix, const Picture& picture) const {
    write_picture(folder / ("picture" + suffix), picture);
    return read_file(folder / ("picture" + suffix));
  }
  [[nodiscard]] Picture round_trip(const std::string& suffix, const Picture& picture) const {
    return decoded(encoded(suffix, picture));
  }
  [[nodiscard]] int64_t file_count() const {
    return std::distance(std::filesystem::directory_iterator(folder / ""), {});
  }

  const ScratchFolder folder;
  const Palette three_colours = {{0, 0, 0}, {200, 10, 20}, {30, 40, 250}};
  const std::vector<std::string> written_suffixes = {".png", ".jpg", ".webp", ".tif"};
};

TEST_F(PictureFiles, AreToldByTheirContents) {
  const auto is_picture = [&](std::string_view bytes) {
    write_file(folder / "a.txt", bytes);
    return holds_picture(folder / "a.txt");
  };
  for (const std::string& suffix : written_suffixes) {
    EXPECT_TRUE(is_picture(encoded(suffix, {speckled(3, 2, 2)}))) << suffix;
  }
  EXPECT_TRUE(is_picture("P2 1 1 255 0"));
  EXPECT_TRUE(is_picture(bmp_file(1, 1, 24, 0, "", "bgr.")));
  EXPECT_FALSE(is_picture("BMI,age,height,weight,label\n"));
  EXPECT_FALSE(is_picture("P1\tP2\tlabel\n"));
  EXPECT_FALSE(is_picture(""));
  EXPECT_FALSE(holds_picture(folder / "absent.png"));
  EXPECT_FALSE(holds_picture(folder / ""));
}

TEST_F(PictureFiles, HaveSuffixesInEitherCase) {
  EXPECT_TRUE(is_named_like_a_picture("IMG_1.JPG"));
  EXPECT_TRUE(is_named_like_a_picture("a.pgm"));
  EXPECT_FALSE(is_named_like_a_picture("a.png.txt"));
  EXPECT_FALSE(is_named_like_a_picture("png"));
  EXPECT_TRUE(can_write_picture("a.TIFF"));
  EXPECT_FALSE(can_write_picture("a.bmp"));
}

TEST_F(PictureFiles, OfOtherKindsAreNamed) {
  EXPECT_ERROR(decoded(""), "cannot read " + (folder / "picture").string() + ": it is empty");
  EXPECT_ERROR(decoded("#?RADIANCE"), "its format is Radiance HDR");
  EXPECT_ERROR(decoded("....ftypmp42"), "it is a video");
  write_file(folder / "a.NEF", encoded(".tif", {speckled(3, 2, 2)}));
  EXPECT_ERROR(read_picture(folder / "a.NEF"), "its format is camera raw");
  EXPECT_ERROR(decoded("<html>Not found</html>"), "it is HTML");
  EXPECT_ERROR(decoded("words"), "it is not a JPEG, PNG");
}

TEST_F(PictureFiles, AreRefusedWhereverTheyAreCut) {
  std::vector files{"P5 8 8 255\n" + std::string(64, 'x'),
                    bmp_file(4, 4, 24, 0, "", std::string(48, 'x'))};
  for (const std::string& suffix : written_suffixes) {
    files.push_back(encoded(suffix, {speckled(3, 8, 8)}));
    // A cut in the seal of these two costs nothing of the picture.
    if (suffix == ".jpg" || suffix == ".tif")
      files.back().resize(files.back().find("convoy.crc32"));
  }
  for (const std::string& file : files) {
    // The last bytes of a TIFF only say that there is no further page.
    for (size_t size = 20; size + 8 < file.size(); size += 7) {
      EXPECT_ERROR(decoded(file.substr(0, size)), "it is truncated") << file.substr(0, 4) << size;
    }
  }
}

TEST_F(PictureFiles, WithAbsurdSizesAreRefused) {
  EXPECT_ERROR(decoded("P5 4000000000 4000000000 255\n"), "the limit is");
  EXPECT_ERROR(decoded("P5 0 1 255\n"), "it has 1x0 pixels");
  EXPECT_ERROR(decoded(bmp_file(INT32_MIN, 1, 24, 0, "", "")), "the limit is");
  EXPECT_ERROR(decoded(bmp_file(20000, 20000, 24, 0, "", "")), "cannot hold 20000x20000");
  EXPECT_ERROR(decoded(PngFile{50000, 50000, 8, 2, {"a"}}.bytes()), "the limit is");
  EXPECT_ERROR(decoded(PngFile{20000, 20000, 8, 2, {"a"}}.bytes()), "cannot hold 20000x20000");
  EXPECT_ERROR(decoded({50000, 50000, 8, 1, PHOTOMETRIC_MINISBLACK, {"a"}}), "the limit is");
  std::string jpeg = encoded(".jpg", {speckled(1, 8, 8)});
  jpeg.replace(jpeg.find("\xff\xc0") + 5, 4, high_byte_first(2, {20000, 20000}));
  EXPECT_ERROR(decoded(jpeg), "cannot hold 20000x20000");
}

TEST_F(PictureFiles, AreReadByManyThreadsAtOnce) {
  for (const std::string& suffix : written_suffixes) {
    const Picture expected = round_trip(suffix, {speckled(3, 64, 64)});
    std::vector<std::future<Picture>> reads(8);
    for (auto& read : reads)
      read = std::async(std::launch::async, read_picture, folder / "picture");
    for (auto& read : reads) expect_same_picture(read.get(), expected);
  }
}

using PictureOrientation = PictureFiles;

TEST_F(PictureOrientation, TurnsPixelsAlphaAndIndices) {
  const std::vector<std::vector<int>> upright = {
      {0, 1, 2, 3, 4, 5}, {2, 1, 0, 5, 4, 3}, {5, 4, 3, 2, 1, 0}, {3, 4, 5, 0, 1, 2},
      {0, 3, 1, 4, 2, 5}, {3, 0, 4, 1, 5, 2}, {5, 2, 4, 1, 3, 0}, {2, 5, 1, 4, 0, 3}};
  // Each index is also its own grey and its own alpha.
  const std::string tables =
      png_chunk("PLTE", high_byte_first(3, {0, 0x10101, 0x20202, 0x30303, 0x40404, 0x50505})) +
      png_chunk("tRNS", octets({0, 1, 2, 3, 4, 5}));
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const std::string exif = png_chunk("eXIf", exif_block(orientation, orientation % 2 == 0));
    const Picture picture =
        decoded(PngFile{2, 3, 8, 3, {octets({0, 1, 2}), octets({3, 4, 5})}, tables, exif}.bytes());
    for (const Tensor& part : {picture.pixels, picture.alpha, picture.indices}) {
      EXPECT_EQ(part.dim(3), orientation <= 4 ? 3 : 2);
      EXPECT_EQ(samples_of(part), upright[orientation - 1]) << orientation;
    }
  }
}

TEST_F(PictureOrientation, IsFoundInJpegWebpAndTiff) {
  const Picture pair{raster(3, 1, 2, {0, 0, 0, 255, 255, 255})};
  const std::string jpeg = encoded(".jpg", pair), webp = encoded(".webp", pair);
  const std::string exif = exif_block(8);
  for (const Picture& picture :
       {decoded(jpeg_with_exif(jpeg, exif)), decoded(webp_with_chunk(webp, "EXIF", exif)),
        decoded(webp_with_chunk(webp, "EXIF", "Exif" + octets({0, 0}) + exif)),
        decoded({1,
                 2,
                 8,
                 3,
                 PHOTOMETRIC_RGB,
                 {octets({0, 0, 0, 255, 255, 255})},
                 {{TIFFTAG_ORIENTATION, 8}}})}) {
    EXPECT_THAT(picture.pixels.shape(), ElementsAre(1, 3, 2, 1));
    EXPECT_THAT(samples_of(picture.pixels),
                testing::Pointwise(IsWithin(4), {255, 255, 255, 0, 0, 0}));
  }
}

TEST_F(PictureOrientation, IsFoundInXmpAndInPngText) {
  const std::string jpeg = encoded(".jpg", {speckled(1, 1, 2)});
  const std::string webp = encoded(".webp", {speckled(1, 1, 2)});
  const auto png_with_text = [](const std::string& keyword, const std::string& text) {
    return PngFile{1, 2, 8, 0, {"ab"}, "", png_chunk("tEXt", keyword + '\0' + text)}.bytes();
  };
  for (const std::string xmp : {"<a tiff:Orientation='6'/>", "<tiff:Orientation>8</"}) {
    for (const Picture& picture :
         {decoded(jpeg_with_xmp(jpeg, xmp)), decoded(webp_with_chunk(webp, "XMP ", xmp)),
          decoded(png_with_text("XML:com.adobe.xmp", xmp)),
          decoded({1, 2, 8, 1, PHOTOMETRIC_MINISBLACK, {"ab"}, {}, {}, {}, "w", xmp})}) {
      EXPECT_EQ(picture.pixels.dim(2), 2);
    }
    EXPECT_EQ(decoded(jpeg_with_exif(jpeg_with_xmp(jpeg, xmp), exif_block(1))).pixels.dim(2), 1);
  }
  const std::map<std::string, std::string> profiles{
      {"exif", exif_block(6)}, {"APP1", exif_block(6)}, {"xmp", "<tiff:Orientation>8</"}};
  for (const auto& [type, bytes] : profiles) {
    std::string text = fmt::format("\n{}\n{:8}\n", type, bytes.size());
    for (const char byte : bytes) text += fmt::format("{:02x}", byte);
    EXPECT_EQ(decoded(png_with_text("Raw profile type " + type, text)).pixels.dim(2), 2) << type;
  }
}

TEST_F(PictureOrientation, IsIgnoredWhenDamaged) {
  const std::string jpeg = encoded(".jpg", {speckled(1, 1, 2)});
  for (const std::string& exif :
       {exif_block(9), exif_block(6).substr(0, 25), std::string("II*.....")}) {
    EXPECT_EQ(decoded(jpeg_with_exif(jpeg, exif)).pixels.dim(3), 2);
  }
}

using FurtherPictures = PictureFiles;

TEST_F(FurtherPictures, AreRefusedInPngAndPnm) {
  const auto png = [](int frames, const std::string& more) {
    const std::string control = png_chunk("acTL", high_byte_first(4, {frames, 0}));
    return PngFile{1, 1, 8, 0, {"a"}, control + more}.bytes();
  };
  const std::string first_frame =
      png_chunk("fcTL", high_byte_first(4, {0, 1, 1, 0, 0, 0}) + octets({0, 0}));
  EXPECT_ERROR(decoded(png(3, first_frame)), "an animation of 3 frames");
  EXPECT_ERROR(decoded(png(1, "")), "an animation of 2 frames");
  EXPECT_NO_THROW((void)decoded(png(1, first_frame)));
  EXPECT_ERROR(decoded("P5 1 1 255 aP5 1 1 255 b"), "several frames");
  EXPECT_NO_THROW((void)decoded("P5 1 1 255 a\n"));
}

TEST_F(FurtherPictures, InJpegAreRefusedUnlessTheyServeTheFirst) {
  constexpr int undefined = 0, large_thumbnail = 0x010002, disparity = 0x020002;
  const std::string full = encoded(".jpg", {speckled(3, 16, 16)});
  const std::string preview = encoded(".jpg", {speckled(3, 8, 8)});
  const std::string gain_map = jpeg_with_xmp(full, "<a hdrgm:Version='1.0'/>");
  for (const std::string& file : {full + full, multi_picture(full, undefined, full),
                                  multi_picture(full, disparity, preview)}) {
    EXPECT_ERROR(decoded(file), "several frames");
  }
  for (const std::string& file :
       {full + preview, full + "....ftypmp42", multi_picture(full, large_thumbnail, full),
        multi_picture(full, undefined, preview), multi_picture(full, undefined, gain_map),
        multi_picture(full, disparity, "")}) {
    EXPECT_EQ(decoded(file).pixels.dim(2), 16);
  }
}

TEST_F(FurtherPictures, InTiffAreRefusedUnlessTheyAreReducedCopies) {
  struct Page {
    int height, width, type = 0;
  };
  const auto height_of = [&](const std::vector<Page>& pages) {
    const char* mode = "w";
    for (const auto [height, width, type] : pages) {
      TiffRecipe tiff{height,
                      width,
                      8,
                      1,
                      PHOTOMETRIC_MINISBLACK,
                      {std::string(height * width, 'x')},
                      {{TIFFTAG_SUBFILETYPE, type}}};
      tiff.mode = std::exchange(mode, "a");
      tiff.write(folder / "pages");
    }
    return read_picture(folder / "pages").pixels.dim(2);
  };
  EXPECT_ERROR(height_of({{8, 16}, {4, 8}, {8, 16}}), "it has 2 pages");
  EXPECT_ERROR(height_of({{8, 16}, {8, 4}}), "it has 2 pages");
  EXPECT_ERROR(height_of({{8, 16}, {4, 8, FILETYPE_PAGE}}), "it has 2 pages");
  EXPECT_EQ(height_of({{8, 16}, {4, 8}, {3, 3, FILETYPE_REDUCEDIMAGE}}), 8);
  EXPECT_EQ(height_of({{3, 3, FILETYPE_REDUCEDIMAGE}, {8, 16}}), 8);
}

using PngReader = PictureFiles;

TEST_F(PngReader, ScalesFewBitsAndAppliesNoGamma) {
  const std::string gamma = png_chunk("gAMA", high_byte_first(4, {35000}));
  const Picture picture = decoded(PngFile{1, 4, 2, 0, {octets({0b00'01'10'11})}, gamma}.bytes());
  EXPECT_THAT(samples_of(picture.pixels), ElementsAre(0, 85, 170, 255));
}

TEST_F(PngReader, KeepsSixteenBitsAndMakesAlphaOfATransparentColour) {
  const std::string transparent = png_chunk("tRNS", high_byte_first(2, {4095}));
  const Picture picture =
      decoded(PngFile{1, 2, 16, 0, {high_byte_first(2, {258, 4095})}, transparent}.bytes());
  EXPECT_THAT(samples_of(picture.pixels), ElementsAre(258, 4095));
  EXPECT_THAT(samples_of(picture.alpha), ElementsAre(65535, 0));
}

TEST_F(PngReader, JoinsInterlacedPasses) {
  const PngFile file{2,  2,  8,   4, {octets({1, 11}), octets({2, 12}), octets({3, 13, 4, 14})},
                     "", "", true};
  const Picture picture = decoded(file.bytes());
  EXPECT_THAT(samples_of(picture.pixels), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(samples_of(picture.alpha), ElementsAre(11, 12, 13, 14));
}

TEST_F(PngReader, PaintsIndicesBeyondThePaletteBlack) {
  const std::string red = png_chunk("PLTE", octets({255, 0, 0}));
  const Picture picture = decoded(PngFile{1, 2, 4, 3, {octets({0x02})}, red}.bytes());
  EXPECT_THAT(samples_of(picture.indices), ElementsAre(0, 2));
  EXPECT_THAT(samples_of(picture.pixels), ElementsAre(255, 0, 0, 0, 0, 0));
  EXPECT_EQ(picture.palette.size(), 3);
}

using JpegReader = PictureFiles;

TEST_F(JpegReader, TurnsInksIntoRgbAndDropsTheirProfile) {
  const std::string inks = octets({0, 155, 255, 51}), inverted = octets({255, 100, 0, 204});
  for (const std::string& file :
       {cmyk_jpeg(inks, JCS_CMYK, false), cmyk_jpeg(inverted, JCS_CMYK, true),
        cmyk_jpeg(inverted, JCS_YCCK, true)}) {
    const Picture picture = decoded(file);
    EXPECT_THAT(samples_of(picture.pixels), is_filled_with({204, 80, 0}, 64, 1));
    EXPECT_THAT(picture.colour_profile, IsEmpty());
    EXPECT_TRUE(picture.is_lossy);
  }
}

using WebpReader = PictureFiles;

TEST_F(WebpReader, TellsLossyFromLossless) {
  const Picture picture = decoded(lossy_webp(high_byte_first(4, {0xc8641480, 0xc8641480}), 1, 2));
  EXPECT_THAT(samples_of(picture.pixels), is_filled_with({200, 100, 20}, 2, 3));
  EXPECT_THAT(samples_of(picture.alpha), ElementsAre(128, 128));
  EXPECT_TRUE(picture.is_lossy);
  EXPECT_FALSE(round_trip(".webp", picture).is_lossy);
}

using TiffReader = PictureFiles;

TEST_F(TiffReader, JoinsTilesAndPlanes) {
  constexpr int size = 20, tile = 16;
  const auto sample = [](int c, int y, int x) { return c * 10000 + y * 100 + x; };
  TiffRecipe tiff{size, size, 16, 3, PHOTOMETRIC_RGB};
  tiff.mode = "wb8";  // big-endian BigTIFF
  tiff.tags = {{TIFFTAG_TILELENGTH, tile},
               {TIFFTAG_TILEWIDTH, tile},
               {TIFFTAG_PLANARCONFIG, PLANARCONFIG_SEPARATE},
               {TIFFTAG_COMPRESSION, COMPRESSION_LZW}};
  for (int index = 0; index < 3 * 2 * 2; ++index) {
    const int plane = index / 4, top = index / 2 % 2 * tile, left = index % 2 * tile;
    std::string& block = tiff.blocks.emplace_back();
    for (int i = 0; i < tile * tile; ++i) {
      block += low_byte_first(2, {sample(plane, top + i / tile, left + i % tile)});
    }
  }
  std::vector<int> expected(size * size * 3);
  for (int i = 0; i < std::ssize(expected); ++i)
    expected[i] = sample(i % 3, i / 3 / size, i / 3 % size);
  EXPECT_EQ(samples_of(decoded(tiff).pixels), expected);
}

TEST_F(TiffReader, ScalesPackedSamples) {
  const TiffRecipe twelve_bits{3,
                               1,
                               12,
                               1,
                               PHOTOMETRIC_MINISBLACK,
                               {high_byte_first(2, {0x0010, 0x8000}), high_byte_first(2, {0xfff0})},
                               {{TIFFTAG_ROWSPERSTRIP, 2}}};
  EXPECT_THAT(samples_of(decoded(twelve_bits).pixels), ElementsAre(16, 32776, 65535));
  const TiffRecipe fax{1,
                       3,
                       1,
                       1,
                       PHOTOMETRIC_MINISWHITE,
                       {octets({0b1010'0000})},
                       {{TIFFTAG_COMPRESSION, COMPRESSION_CCITTFAX4}}};
  EXPECT_THAT(samples_of(decoded(fax).pixels), ElementsAre(0, 255, 0));
}

TEST_F(TiffReader, ConvertsColours) {
  const Picture inks = decoded({1, 1, 8, 4, PHOTOMETRIC_SEPARATED, {octets({0, 155, 255, 51})}});
  EXPECT_THAT(samples_of(inks.pixels), ElementsAre(204, 80, 0));

  // Four lumas that share neutral colour differences, and are stored upside down.
  const Picture video = decoded({2,
                                 2,
                                 8,
                                 3,
                                 PHOTOMETRIC_YCBCR,
                                 {octets({10, 20, 30, 40, 128, 128})},
                                 {{TIFFTAG_ORIENTATION, 4}}});
  EXPECT_THAT(samples_of(video.pixels),
              ElementsAreArray({30, 30, 30, 40, 40, 40, 10, 10, 10, 20, 20, 20}));
  EXPECT_TRUE(video.is_lossy);

  TiffRecipe indexed{1, 2, 1, 1, PHOTOMETRIC_PALETTE, {octets({0b1000'0000})}};
  indexed.colour_map = {{0x0100, 0xffff}, {0x0200, 0}, {0x0300, 0}};
  EXPECT_THAT(samples_of(decoded(indexed).pixels), ElementsAre(255, 0, 0, 1, 2, 3));
  EXPECT_THAT(samples_of(decoded(indexed).indices), ElementsAre(1, 0));
}

TEST_F(TiffReader, KnowsWhatExtraSamplesMean) {
  TiffRecipe tiff{
      1, 1, 8, 4, PHOTOMETRIC_RGB, {octets({10, 20, 51, 51})}, {}, {EXTRASAMPLE_ASSOCALPHA}};
  expect_same_picture(decoded(tiff), {raster(3, 1, 1, {50, 100, 255}), raster(1, 1, 1, {51})});
  tiff.extra_samples = {EXTRASAMPLE_UNSPECIFIED};
  expect_same_picture(decoded(tiff), {raster(4, 1, 1, {10, 20, 51, 51})});
  tiff.blocks = {octets({10, 20, 51, 255})};
  expect_same_picture(decoded(tiff), {raster(3, 1, 1, {10, 20, 51})});
  EXPECT_EQ(decoded(tiff).padding, 255);
}

TEST_F(TiffReader, FindsAlphaAmongBandsAndTurnsThem) {
  const TiffRecipe tiff{1,
                        2,
                        8,
                        6,
                        PHOTOMETRIC_MINISBLACK,
                        {octets({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12})},
                        {{TIFFTAG_ORIENTATION, ORIENTATION_TOPRIGHT}},
                        {0, EXTRASAMPLE_UNASSALPHA, 0, 0, 0}};
  expect_same_picture(
      decoded(tiff), {raster(5, 1, 2, {7, 8, 10, 11, 12, 1, 2, 4, 5, 6}), raster(1, 1, 2, {9, 3})});
}

/// One row of grey.
TiffRecipe row_of_numbers(int format, int bytes, const std::vector<int64_t>& words) {
  return {1,
          static_cast<int>(words.size()),
          8 * bytes,
          1,
          PHOTOMETRIC_MINISBLACK,
          {low_byte_first(bytes, words)},
          {{TIFFTAG_SAMPLEFORMAT, format}}};
}

TEST_F(TiffReader, KeepsNumbersInTheirOwnUnits) {
  using testing::IsNan;
  const auto numbers = [&](int format, int bytes, const std::vector<int64_t>& words) {
    TiffRecipe tiff = row_of_numbers(format, bytes, words);
    tiff.mode = "wb";  // the other byte order
    return decoded(tiff).pixels.to_values();
  };
  for (const int bytes : {1, 2, 4, 8})
    EXPECT_THAT(numbers(SAMPLEFORMAT_INT, bytes, {-100, 7}), ElementsAre(-100, 7));
  EXPECT_THAT(numbers(SAMPLEFORMAT_UINT, 4, {0x80000000}), ElementsAre(0x1p31F));
  EXPECT_THAT(numbers(SAMPLEFORMAT_IEEEFP, 2, {0xc100, 0x0001, 0x7bff, 0x7c00}),
              ElementsAre(-2.5, 0x1p-24F, 65504, IsNan()));
  EXPECT_THAT(numbers(SAMPLEFORMAT_IEEEFP, 8,
                      {std::bit_cast<int64_t>(0.25), std::bit_cast<int64_t>(-1e300)}),
              ElementsAre(0.25, IsNan()));
  // A customary marker counts only where it lies far from the data.
  EXPECT_THAT(numbers(SAMPLEFORMAT_INT, 2, {-400, -32768}), ElementsAre(-400, IsNan()));
  EXPECT_THAT(numbers(SAMPLEFORMAT_INT, 2, {-9998, -9999}), ElementsAre(-9998, -9999));
}

TEST_F(TiffReader, ScalesTheAlphaOfNumbers) {
  TiffRecipe tiff = row_of_numbers(SAMPLEFORMAT_INT, 2, {-5, 255, 9, 0});
  tiff.width = tiff.samples = 2;
  tiff.extra_samples = {EXTRASAMPLE_UNASSALPHA};
  const Picture picture = decoded(tiff);
  EXPECT_THAT(picture.pixels.to_values(), ElementsAre(-5, 9));
  EXPECT_THAT(picture.alpha.to_values(), ElementsAre(1, 0));
}

TEST_F(TiffReader, RefusesWhatIsNoPicture) {
  EXPECT_ERROR(decoded(row_of_numbers(SAMPLEFORMAT_COMPLEXIEEEFP, 8, {0})), "complex numbers");
  EXPECT_ERROR(decoded(row_of_numbers(SAMPLEFORMAT_IEEEFP, 3, {0})), "floats of 24 bits");
  EXPECT_ERROR(decoded({1, 1, 8, 3, PHOTOMETRIC_MINISWHITE, {"abc"}, {}, {0, 0}}),
               "its 3 channels");
  EXPECT_ERROR(decoded({20000, 20000, 8, 9, PHOTOMETRIC_RGB, {"a"}, {}, {0, 0, 0, 0, 0, 0}}),
               "it has 9 channels of 20000x20000 pixels, and the limit is");
  EXPECT_ERROR(decoded({1, 1, 8, 3, PHOTOMETRIC_CIELAB, {"abc"}}), "its colours are not");
}

using BmpReader = PictureFiles;

TEST_F(BmpReader, ReadsPaddedRowsInEitherOrder) {
  const std::string rows = octets({3, 2, 1, 0, 6, 5, 4, 0});
  EXPECT_THAT(samples_of(decoded(bmp_file(2, 1, 24, 0, "", rows)).pixels),
              ElementsAre(4, 5, 6, 1, 2, 3));
  EXPECT_THAT(samples_of(decoded(bmp_file(-2, 1, 24, 0, "", rows)).pixels),
              ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(BmpReader, FollowsBitMasks) {
  const std::string masks = low_byte_first(4, {0x0f00, 0x00f0, 0x000f, 0xf000});
  expect_same_picture(decoded(bmp_file(1, 1, 16, 6, masks, low_byte_first(4, {0x8f10}))),
                      {raster(3, 1, 1, {255, 17, 0}), raster(1, 1, 1, {136})});
}

TEST_F(BmpReader, ExpandsRuns) {
  const std::string palette = low_byte_first(4, {0x000000, 0xc80a14, 0x1e28fa});
  const std::string run = octets({3, 0x12}), end_of_row = octets({0, 0}),
                    jump = octets({0, 2, 1, 0}), literal = octets({0, 3, 0x21, 0x10}),
                    end = octets({0, 1});
  const Picture picture =
      decoded(bmp_file(2, 4, 4, 2, palette, run + end_of_row + jump + literal + end));
  EXPECT_THAT(samples_of(picture.indices), ElementsAre(0, 2, 1, 1, 1, 2, 1, 0));
  EXPECT_EQ(picture.palette, three_colours);
}

TEST_F(BmpReader, TakesARampOfGreysForGrey) {
  std::string ramp;
  for (int grey = 0; grey < 256; ++grey) ramp += octets({grey, grey, grey, 0});
  const Picture picture = decoded(bmp_file(1, 2, 8, 0, ramp, octets({7, 200, 0, 0})));
  EXPECT_THAT(samples_of(picture.pixels), ElementsAre(7, 200));
  EXPECT_THAT(picture.palette, IsEmpty());
}

using PnmReader = PictureFiles;

TEST_F(PnmReader, ReadsTextAndBinary) {
  const auto samples = [&](const std::string& file) { return samples_of(decoded(file).pixels); };
  EXPECT_THAT(samples("P1 3 1\n101"), ElementsAre(0, 255, 0));
  EXPECT_THAT(samples("P2\r\n# a note\r\n# another\r\n3 1\r\n4\r\n0 1 4"), ElementsAre(0, 64, 255));
  EXPECT_THAT(samples("P3 1 1 255 1 2 3"), ElementsAre(1, 2, 3));
  EXPECT_THAT(samples("P4 1 2\n" + octets({0x80, 0})), ElementsAre(0, 255));
  EXPECT_THAT(samples("P5 2 1 4095\n" + high_byte_first(2, {1, 4095})), ElementsAre(16, 65535));
  EXPECT_THAT(samples("P6 1 1 255\n\n# "), ElementsAre('\n', '#', ' '));
}

TEST_F(PnmReader, RefusesBadValues) {
  EXPECT_ERROR(decoded("P2 1 1 4 5"), "a value of 5, above its maximum of 4");
  EXPECT_ERROR(decoded("P2 1 1 0 0"), "its maximum value is 0");
  EXPECT_ERROR(decoded("P2 1 1 4 x"), "where a number should be");
}

using PictureWriter = PictureFiles;

TEST_F(PictureWriter, LosesNothingInPngOrTiff) {
  for (const std::string suffix : {".png", ".tif"}) {
    for (const int channels : {1, 3}) {
      const std::string profile = icc_profile(channels == 1 ? "GRAY" : "RGB ");
      for (const auto make : {speckled<uint8_t>, speckled<uint16_t>}) {
        for (const Tensor& alpha : {Tensor(), make(1, 5, 7)}) {
          const Picture picture{make(channels, 5, 7), alpha, profile};
          expect_same_picture(round_trip(suffix, picture), picture);
        }
      }
    }
  }
}

TEST_F(PictureWriter, KeepsBandsAndFloatsInTiff) {
  for (const int64_t channels : {2, 4, 7}) {
    for (const Tensor& alpha : {Tensor(), speckled<uint16_t>(1, 3, 5)}) {
      const Picture picture{speckled<uint16_t>(channels, 3, 5), alpha};
      expect_same_picture(round_trip(".tif", picture), picture);
    }
  }
  const Tensor heights = Tensor::from_values<float>({1, 1, 1, 2}, {-0.5, 8848});
  EXPECT_THAT(round_trip(".tif", {heights}).pixels.to_values(), ElementsAre(-0.5, 8848));
}

TEST_F(PictureWriter, EncodesTheSamePngInMemory) {
  const Picture picture{speckled(3, 200, 200)};
  constexpr size_t closing_chunk = 12;
  const std::string unsealed = encode_png(picture);
  EXPECT_TRUE(
      encoded(".png", picture).starts_with(unsealed.substr(0, unsealed.size() - closing_chunk)));
}

TEST_F(PictureWriter, KeepsIndicesWhereTheFormatHasAPalette) {
  const Picture mask{.palette = three_colours, .indices = raster(1, 1, 3, {2, 0, 1})};
  for (const std::string suffix : {".png", ".tif", ".webp"}) {
    const Picture back = round_trip(suffix, mask);
    EXPECT_THAT(samples_of(back.pixels), ElementsAre(30, 40, 250, 0, 0, 0, 200, 10, 20));
    EXPECT_EQ(samples_of(back.indices), samples_of(suffix == ".webp" ? Tensor() : mask.indices));
  }
}

TEST_F(PictureWriter, KeepsAPaletteWithAlphaOnlyIfThatFollowsTheIndices) {
  for (const int last : {7, 8}) {
    const Picture picture{.alpha = raster(1, 1, 3, {7, 255, last}),
                          .palette = three_colours,
                          .indices = raster(1, 1, 3, {1, 2, 1})};
    const Picture back = round_trip(".png", picture);
    EXPECT_THAT(samples_of(back.alpha), ElementsAre(7, 255, last));
    EXPECT_EQ(back.indices.defined(), last == 7);
  }
}

TEST_F(PictureWriter, GivesWebpEightBitsOfColour) {
  const Picture colour{speckled(3, 20, 20), speckled(1, 20, 20), icc_profile("RGB ")};
  expect_same_picture(round_trip(".webp", colour), colour);
  const Picture grey{raster<uint16_t>(1, 1, 2, {129, 65535}), {}, icc_profile("GRAY")};
  expect_same_picture(round_trip(".webp", grey), {raster(3, 1, 2, {1, 1, 1, 255, 255, 255})});
}

TEST_F(PictureWriter, LaysAJpegOverWhite) {
  const Picture back =
      round_trip(".jpg", {raster(1, 1, 1, {55}), raster(1, 1, 1, {51}), icc_profile("GRAY")});
  expect_same_picture(back, {raster(1, 1, 1, {215}), {}, icc_profile("GRAY")});
}

TEST_F(PictureWriter, RefusesWhatItCannotWrite) {
  const Path path = folder / "a.png";
  EXPECT_ERROR(write_picture(folder / "a.gif", {speckled(1, 1, 1)}), "must end in .png");
  EXPECT_ERROR(write_picture(path, {}), "cannot write " + path.string() + ": the picture has no");
  EXPECT_ERROR(write_picture(path, {speckled(5, 1, 1)}), "not u8[1, 5, 1, 1]");
  EXPECT_ERROR(write_picture(path, {speckled(3, 2, 2), speckled(1, 2, 1)}), "the alpha must be");
  EXPECT_ERROR(write_picture(path, {.palette = three_colours, .indices = raster(1, 1, 1, {3})}),
               "index 3 is outside a palette of 3");
  EXPECT_ERROR(write_picture(folder / "a.webp", {speckled(1, 1, 16384)}), "WebP holds 16383");
  EXPECT_ERROR(write_picture(folder / "a.jpg", {speckled(1, 1, 65501)}), "65500");
  EXPECT_EQ(file_count(), 0);
}

/// Makes writes beyond a size fail, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;

 private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST_F(PictureWriter, LeavesTheEarlierFileWhenTheDiskFills) {
  for (const std::string& suffix : written_suffixes) {
    const Path path = folder / ("a" + suffix);
    write_file(path, "earlier");
    std::string message;
    try {
      const FileSizeLimit limit(1000);
      write_picture(path, {speckled(3, 300, 300)});
    } catch (const Error& error) {
      message = error.what();
    }
    EXPECT_EQ(message, "cannot write " + path.string() + ": File too large");
    EXPECT_EQ(read_file(path), "earlier");
  }
  EXPECT_EQ(file_count(), written_suffixes.size());
}

}  // namespace
}  // namespace convoy::detail
