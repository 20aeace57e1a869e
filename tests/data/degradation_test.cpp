#include "data/augment/degradation.hpp"

#include <cstdio>

#include <jpeglib.h>

#include "data/pictures/codecs.hpp"
#include "data/pictures/pixels.hpp"
#include "data/scaling.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

using namespace detail;

/// At a quality of 40.
Tensor through_libjpeg(const Tensor& picture) {
  jpeg_compress_struct encoder{};
  jpeg_error_mgr errors{};
  encoder.err = jpeg_std_error(&errors);
  jpeg_create_compress(&encoder);
  std::vector<unsigned char> room(1 << 16);
  unsigned char* bytes = room.data();
  size_t length = room.size();
  jpeg_mem_dest(&encoder, &bytes, &length);
  encoder.image_height = picture.dim(2);
  encoder.image_width = picture.dim(3);
  encoder.input_components = static_cast<int>(picture.dim(1));
  encoder.in_color_space = picture.dim(1) == 3 ? JCS_RGB : JCS_GRAYSCALE;
  jpeg_set_defaults(&encoder);
  jpeg_set_quality(&encoder, 40, TRUE);
  jpeg_start_compress(&encoder, TRUE);
  for (int64_t y = 0; y < picture.dim(2); ++y) {
    uint8_t* row = &levels_of<uint8_t>(picture)[y * picture.dim(3) * picture.dim(1)];
    jpeg_write_scanlines(&encoder, &row, 1);
  }
  jpeg_finish_compress(&encoder);
  jpeg_destroy_compress(&encoder);
  return unit_floats(decode_jpeg({reinterpret_cast<const char*>(bytes), length}).picture.pixels);
}

using Degraded = OnEachDevice;

TEST_P(Degraded, ABlurHasItsDeviationAndEachSampleItsOwn) {
  seed(0);
  const Tensor dots = pad2d(Tensor::full({64, 1, 1, 1}, 1, DType::f32, device()), 10);
  std::vector<float> squares;
  for (int offset = -10; offset <= 10; ++offset)
    squares.push_back(static_cast<float>(offset * offset));
  const auto deviations = [&](const std::vector<double>& range) {
    const Tensor spread = Degradation{.blur = range}(dots, 1);
    EXPECT_NEAR(sum(spread).item(), 64, 1e-3);
    return summary(sqrt(sum(spread * Tensor::from_values({21}, squares, device()), {1, 2, 3})));
  };
  EXPECT_NEAR(deviations({1.5}).mean, 1.5, 0.02);
  EXPECT_EQ(deviations({0}).max, 0);
  const Summary drawn = deviations({1, 3});
  EXPECT_NEAR(drawn.min, 1.1, 0.15);
  EXPECT_NEAR(drawn.max, 2.9, 0.15);
}

TEST_P(Degraded, NoiseIsOutOf255OfThePeak) {
  seed(0);
  const Tensor noise =
      Degradation{.noise = {51}}(Tensor::full({4, 3, 40, 40}, 0, DType::f32, device()), 0.5);
  EXPECT_NEAR(std::sqrt(mean(square(noise)).item()), 0.1, 0.002);
}

TEST_P(Degraded, JpegLosesWhatLibjpegDoes) {
  seed(0);
  for (const int64_t channels : {1, 3}) {
    const Tensor smooth = resize(randn({1, channels, 14, 17}), {43, 53}, {Interpolation::bicubic});
    const Tensor bytes = with_depth(smooth * 0.1 + 0.5, DType::u8);
    const Tensor file = through_libjpeg(bytes);
    const Tensor own =
        Degradation{.jpeg = {40}}(unit_floats(bytes).to(device()), 1).to(Device::cpu());
    EXPECT_LT(sum_squares(own - file).item(), 0.1 * sum_squares(unit_floats(bytes) - file).item());
  }
}

RUN_ON_EACH_DEVICE(Degraded);

}  // namespace
}  // namespace convoy::test
