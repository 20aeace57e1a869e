// Convoy at work on one thread, while another captures a CUDA graph.
#include <dlfcn.h>

#include <bit>
#include <future>

#include "graph/backend.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

using detail::Stream;

/// Calls CUDA's driver, as another library would. The tests build without its headers.
template <class... Arguments>
int driver(const char* name, Arguments... arguments) {
  void* function = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name);
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

/// On a thread that has never used CUDA.
void on_another_thread(const std::function<void()>& work) {
  std::async(std::launch::async, work).get();
}

class Capture_cuda : public testing::Test {
 protected:
  static constexpr unsigned blocking = 0;
  static constexpr unsigned non_blocking = 1;

  void SetUp() override {
    require(Device::cuda());
    // This also gives the thread the device's context.
    if (Device::cuda().available()) Device::cuda().synchronize();
  }

  static detail::Backend& backend() { return detail::backend_of(Device::cuda()); }
  static Tensor ones(const Shape& shape, DType dtype = DType::f32) {
    return Tensor::full(shape, 1, dtype, Device::cuda());
  }

  /// Whether a capture in CUDA's strictest mode, which is PyTorch's default, outlasts the work.
  static bool capture_outlasts(unsigned kind_of_stream, const std::function<void()>& work) {
    constexpr int global_mode = 0;
    Stream stream = nullptr;
    EXPECT_EQ(driver("cuStreamCreate", &stream, kind_of_stream), 0);
    EXPECT_EQ(driver("cuStreamBeginCapture_v2", stream, global_mode), 0);
    EXPECT_NO_THROW(on_another_thread(work));
    void* graph = nullptr;
    const bool is_whole = driver("cuStreamEndCapture", stream, &graph) == 0;
    if (is_whole) driver("cuGraphDestroy", graph);
    driver("cuStreamDestroy_v2", stream);
    return is_whole;
  }

  static void expect_harmless(const std::function<void()>& work) {
    EXPECT_TRUE(capture_outlasts(blocking, work));
    EXPECT_TRUE(capture_outlasts(non_blocking, work));
  }
};

TEST_F(Capture_cuda, SynchronizingTheDeviceWouldBreakIt) {
  EXPECT_FALSE(capture_outlasts(non_blocking, [] {
    Device::cuda().synchronize();
    driver("cuCtxSynchronize");
  }));
}

TEST_F(Capture_cuda, OutlastsWaiting) {
  expect_harmless([] { Device::cuda().synchronize(); });
  expect_harmless([] { backend().wait_for_all_streams(); });
  expect_harmless([] { EXPECT_EQ(sum(ones({5})).to_values<float>(), std::vector{5.0F}); });
}

TEST_F(Capture_cuda, OutlastsAllocatingAndFreeing) {
  expect_harmless([] { backend().allocate(int64_t{2} << 30); });
  expect_harmless([] { backend().allocate_pinned(1 << 20); });
  std::shared_ptr<void> memory = backend().allocate(64);
  EXPECT_TRUE(capture_outlasts(blocking, [&] { memory.reset(); }));
  memory = backend().allocate_pinned(64);
  EXPECT_TRUE(capture_outlasts(blocking, [&] { memory.reset(); }));
}

TEST_F(Capture_cuda, OutlastsAnExchangeWithTheLegacyStream) {
  auto* const legacy = std::bit_cast<Stream>(intptr_t{1});
  expect_harmless([&] { backend().order(legacy, backend().stream()); });
  expect_harmless([&] { backend().order(backend().stream(), legacy); });
}

TEST_F(Capture_cuda, OutlastsMakingRunningAndDroppingPlans) {
  const auto step = [](const Tensor& x, const Tensor& w, const Tensor& m) {
    const Tensor y = sum(matmul(flatten(conv2d(x, w)), m));
    return Tensors{y, grad(y, {w}).front()};
  };
  const auto run = [](const auto& compiled) {
    for (int i = 0; i < 3; ++i) {
      const Tensors results = compiled(ones({2, 8, 6, 6}), ones({4, 8, 3, 3}), ones({64, 5}));
      EXPECT_NEAR(results[0].template to_values<float>()[0], 2 * 5 * 64 * 72, 1);
    }
  };
  expect_harmless([&] { run(compile(step)); });
  std::optional compiled = compile(step);
  run(*compiled);
  EXPECT_TRUE(capture_outlasts(blocking, [&] { compiled.reset(); }));
}

TEST_F(Capture_cuda, ConvoysOwnOutlastsWaitingAndFreeing) {
  const std::shared_ptr<void> memory = backend().allocate(1);
  const auto replay = backend().record([&](Stream stream) {
    EXPECT_EQ(driver("cuMemsetD8Async", memory.get(), uint8_t{7}, size_t{1}, stream), 0);
    on_another_thread([] {
      backend().wait_for_all_streams();
      backend().allocate_pinned(64);
    });
  });
  replay();
  uint8_t value = 0;
  backend().download(&value, memory.get(), 1);
  EXPECT_EQ(value, 7);
}

TEST_F(Capture_cuda, WaitingStillCoversAnotherLibrarysStreams) {
  constexpr size_t bytes = size_t{1} << 30;
  const std::shared_ptr<void> memory = backend().allocate(bytes);
  backend().synchronize();
  Stream stream = nullptr;
  ASSERT_EQ(driver("cuStreamCreate", &stream, non_blocking), 0);
  void* done = nullptr;
  ASSERT_EQ(driver("cuEventCreate", &done, 0U), 0);
  for (int i = 0; i < 300; ++i) driver("cuMemsetD8Async", memory.get(), uint8_t{0}, bytes, stream);
  driver("cuEventRecord", done, stream);
  driver("cuStreamDestroy_v2", stream);
  EXPECT_TRUE(capture_outlasts(non_blocking, [] { backend().wait_for_all_streams(); }));
  EXPECT_EQ(driver("cuEventQuery", done), 0);
  driver("cuEventDestroy_v2", done);
}

}  // namespace
}  // namespace convoy::test
