// What the tests of picture files share.
#pragma once

#include <random>

#include "base/errors.hpp"
#include "data/picture_files.hpp"
#include "data/pictures/picture.hpp"
#include "graph/tensor_data.hpp"
#include "support/testing.hpp"

namespace convoy::test {

using namespace detail;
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
inline std::vector<int> samples_of(const Tensor& tensor) {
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

inline auto is_filled_with(const std::vector<int>& pixel, int count, int tolerance) {
  std::vector<int> samples;
  for (int i = 0; i < count; ++i) samples.insert(samples.end(), pixel.begin(), pixel.end());
  return testing::Pointwise(IsWithin(tolerance), samples);
}

inline void expect_same_picture(const Picture& actual, const Picture& expected) {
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

}  // namespace convoy::test
