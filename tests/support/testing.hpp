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
#include "support/scratch_folder.hpp"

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

}  // namespace convoy::test
