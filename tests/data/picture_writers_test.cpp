#include <sys/resource.h>

#include <csignal>
#include <utility>

#include "data/picture_fixture.hpp"

namespace convoy::test {
namespace {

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
}  // namespace convoy::test
