#include <bit>
#include <utility>

#include "data/picture_fixture.hpp"

namespace convoy::test {
namespace {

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

}  // namespace
}  // namespace convoy::test
