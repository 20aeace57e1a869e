#include <future>
#include <map>
#include <utility>

#include "data/picture_fixture.hpp"

namespace convoy::test {
namespace {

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

}  // namespace
}  // namespace convoy::test
