// What the GoogleTest files share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>

#include "convoy/convoy.hpp"
#include "support/array.hpp"

#define EXPECT_ERROR(statement, text)     \
  EXPECT_THAT([&] { (void)(statement); }, \
              testing::ThrowsMessage<convoy::Error>(testing::HasSubstr(text)))

#define EXPECT_CLOSE(actual, expected, tolerance) \
  EXPECT_EQ(convoy::test::mismatch(Array::of(actual), Array::of(expected), tolerance), "")

namespace convoy::test {

/// Skips a test whose GPU is absent or, under CONVOY_REQUIRE_GPU, fails it. Call it from SetUp.
inline void require(Device device) {
  if (device.available()) return;
  ASSERT_EQ(std::getenv("CONVOY_REQUIRE_GPU"), nullptr) << "there is no GPU";
  GTEST_SKIP() << "skipped for want of a GPU";
}

/// A suite that runs on the CPU and on CUDA.
class OnEachDevice : public testing::TestWithParam<Device> {
 protected:
  void SetUp() override { require(device()); }
  [[nodiscard]] static Device device() { return GetParam(); }

  [[nodiscard]] static Tensor floats(const Shape& shape, const std::vector<float>& values) {
    return Tensor::from_values(shape, values, device());
  }
  [[nodiscard]] static Tensor labels(const std::vector<int64_t>& values) {
    return Tensor::from_values({std::ssize(values)}, values, device());
  }
  /// Irregular, and the same each time.
  [[nodiscard]] static Tensor wavy(const Shape& shape, DType dtype = DType::f32) {
    double phase = 0;
    return generate(shape,
                    [&](const Index&) {
                      phase += 1;
                      return std::sin(phase * phase);
                    })
        .to_tensor(dtype, device());
  }
};

#define RUN_ON_EACH_DEVICE(Suite)                              \
  INSTANTIATE_TEST_SUITE_P(                                    \
      , Suite, testing::Values(Device::cpu(), Device::cuda()), \
      [](const auto& each) { return each.param == Device::cpu() ? "cpu" : "cuda"; })

/// A new folder, removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "convoy-test-XXXXXX";
    path_ = mkdtemp(pattern.data());
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace convoy::test
