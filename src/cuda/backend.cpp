#include <future>

#include "base/errors.hpp"
#include "cuda/jit/compiled_kernels.hpp"
#include "cuda/kernels.hpp"
#include "cuda/probe.hpp"
#include "cuda/products/products.hpp"
#include "cuda/runtime.hpp"

namespace convoy::detail::cuda {
namespace {

void require_code_for(const cudaDeviceProp& gpu) {
  const cudaError_t status = try_loading_kernels();
  if (status == cudaSuccess) return;
  cudaGetLastError();
  // Without room, or while another process has the GPU to itself, no build would do better.
  if (status == cudaErrorMemoryAllocation || status == cudaErrorDevicesUnavailable)
    check(status, "opening the device");
  fail(
      "this build has no code that the {} can run ({}): it was compiled with CUDAARCHS=\"{}\"; "
      "build Convoy afresh with CUDAARCHS={}{}",
      gpu.name, cudaGetErrorString(status), fmt::join(compiled_capabilities(), ";"), gpu.major,
      gpu.minor);
}

/// Returns the device's name.
std::string open_device(int index) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    fail("there is no GPU: {}", cudaGetErrorString(status));
  }
  if (index < 0 || index >= count) fail("this machine has {} GPU{}", count, count == 1 ? "" : "s");
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "reading the device's properties");
  if (properties.major < 8) {
    fail("the {} has compute capability {}.{}, and Convoy needs 8.0", properties.name,
         properties.major, properties.minor);
  }
  const DeviceScope scope(index);
  require_code_for(properties);
  return properties.name;
}

/// Whether work on this stream would now invalidate another thread's capture. CUDA's legacy stream
/// waits for every blocking stream, even for one that is being captured.
bool would_break_capture(Stream stream) {
  if (stream != cudaStreamLegacy) return false;
  cudaStreamCaptureStatus ignored{};
  if (cudaStreamIsCapturing(cudaStreamLegacy, &ignored) != cudaErrorStreamCaptureImplicit)
    return false;
  cudaGetLastError();
  return true;
}

/// Work and allocation are ordered on one stream, so memory may be freed while kernels that use it
/// are still waiting to run.
class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int index)
      : index_(index),
        name_(open_device(index)),
        tuner_(*this),
        compiled_(index),
        products_(kernels_, tuner_, compiled_) {
    const DeviceScope scope(index_);
    stream_ = make_stream();

    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = index_;
    cudaMemPool_t pool = nullptr;
    check(cudaMemPoolCreate(&pool, &properties), "making a memory pool");
    pool_.reset(pool);
    // Operators that run at once allocate all the time, so the pool keeps some of what is freed.
    uint64_t kept_bytes = uint64_t{1} << 30;
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
          "setting up the memory pool");

    void* fault = nullptr;
    check(cudaHostAlloc(&fault, sizeof(Fault), cudaHostAllocMapped), "sharing memory with the GPU");
    fault_.reset(new (fault) Fault{});

    add_all_plain_kernels(kernels_);
    add_chain_forward_kernel(kernels_);
    add_chain_sums_kernel(kernels_);
    add_chain_input_grad_kernel(kernels_);
    add_moments_kernel(kernels_);
    add_gather_channels_kernel(kernels_, *this);
    add_median_kernels(kernels_);
    add_pointwise_kernel(kernels_, compiled_);
    add_reduction_kernels(kernels_);
    add_resample_kernels(kernels_, *this);
    add_response_norm_kernels(kernels_);
    add_separable_kernels(kernels_, *this);
    add_shuffle_kernels(kernels_);
    add_softmax_kernels(kernels_);
    add_transpose_kernel(kernels_);
  }

  [[nodiscard]] std::string description() const override { return name_; }

  std::shared_ptr<void> allocate(int64_t bytes) override {
    if (bytes == 0) return nullptr;
    const DeviceScope scope(index_);
    void* memory = nullptr;
    const cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream_.get());
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      fail<MemoryError>("the GPU has no room for {} MiB", bytes >> 20);
    }
    check(status, "allocating");
    return {memory, [stream = stream_.get()](void* freed) {
              const RelaxedCapture relaxed;
              cudaFreeAsync(freed, stream);
            }};
  }

  std::shared_ptr<void> allocate_pinned(int64_t bytes) override {
    const DeviceScope scope(index_);
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, bytes, cudaHostAllocDefault), "pinning host memory");
    return {memory, Destroyer<cudaFreeHost>()};
  }
  [[nodiscard]] int64_t memory_bytes() const override {
    const DeviceScope scope(index_);
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "reading the size of the memory");
    return static_cast<int64_t>(free);
  }

  void upload(void* to, const void* from, int64_t bytes) override {
    const DeviceScope scope(index_);
    copy(to, from, bytes);
    // Memory that the caller has pinned is read only when the copy's turn comes.
    check(cudaStreamSynchronize(stream_.get()), "uploading");
  }
  void download(void* to, const void* from, int64_t bytes) override {
    copy(to, from, bytes);
    synchronize();
  }
  void copy(void* to, const void* from, int64_t bytes) override {
    if (bytes == 0) return;
    const DeviceScope scope(index_);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()), "copying");
  }
  /// They travel on another stream into memory that no kernel reads, and are copied on from there.
  std::function<void(const void*)> make_uploader(void* to, int64_t bytes) override {
    const DeviceScope scope(index_);
    struct Lane {
      std::shared_ptr<void> landing;
      OwnedStream stream = make_stream();
      OwnedEvent event = make_event(cudaEventDisableTiming);
    };
    const auto lane = std::make_shared<const Lane>(allocate(bytes));
    order_streams(stream_.get(), lane->stream.get(), lane->event);
    return [=, this](const void* from) {
      const DeviceScope uploading(index_);
      cudaStream_t beside = lane->stream.get();
      check(cudaMemcpyAsync(lane->landing.get(), from, bytes, cudaMemcpyDefault, beside),
            "uploading");
      check(cudaStreamSynchronize(beside), "uploading");
      copy(to, lane->landing.get(), bytes);
      order_streams(stream_.get(), beside, lane->event);
    };
  }
  void synchronize() override {
    const DeviceScope scope(index_);
    check(cudaStreamSynchronize(stream_.get()), "running kernels");
    raise_fault(*fault_);
  }

  [[nodiscard]] Fusions fusions() const override {
    return {.channel_chains = true,
            .signs = compiled_.are_available(),
            .products = DType::bf16,
            .product_sums = true,
            .batched_casts = true,
            .resamples_planes = true,
            .pointwise = compiled_.are_available() ? std::optional(DType::bf16) : std::nullopt,
            .product_programs = compiled_.are_available(),
            .has_spare_arithmetic = true,
            .recasts_convolutions = compiled_.are_available() && compiled_.capability() == hopper};
  }
  Kernel make_kernel(const KernelRequest& request) override {
    const DeviceScope scope(index_);
    Kernel kernel = kernels_.make(request, "CUDA");
    kernel.run = [index = index_, run = std::move(kernel.run)](const Launch& launch) {
      const DeviceScope running(index);
      run(launch);
    };
    return kernel;
  }
  std::vector<Kernel> anticipate(const KernelRequest& request) override {
    if (!products_.is_first_for_a_library(request)) return products_.anticipate(request);
    // Each library takes a tenth of a second to start, so they do that side by side.
    KernelRequest untimed = request;
    untimed.options.tune = false;
    auto made = std::async(std::launch::async, [=, this] { return make_kernel(untimed); });
    return {Kernel{.run = [made = made.share()](const Launch& launch) { made.get().run(launch); }}};
  }
  Stream stream() override { return stream_.get(); }
  void order(Stream first, Stream then) override {
    const DeviceScope scope(index_);
    if (would_break_capture(first) || would_break_capture(then)) return wait_for_all_streams();
    order_streams(first, then, make_event(cudaEventDisableTiming));
  }
  /// cudaDeviceSynchronize would invalidate every capture on the device, in any mode. cudaFree also
  /// waits for all that is running, and leaves captures alone.
  void wait_for_all_streams() override {
    const DeviceScope scope(index_);
    void* token = nullptr;
    if (cudaMalloc(&token, 1) == cudaSuccess) return check(cudaFree(token), "running kernels");
    // The GPU is full. A broken capture is reported, and memory that is reused too soon is not.
    cudaGetLastError();
    check(cudaDeviceSynchronize(), "running kernels");
  }
  Fault& fault() override { return *fault_; }

  [[nodiscard]] bool gains_from_recording() const override { return true; }
  std::function<void()> record(const Enqueue& work) override {
    const DeviceScope scope(index_);
    return [this, recording = std::make_shared<Recording>(work)] {
      const DeviceScope replaying(index_);
      recording->launch(stream_.get());
    };
  }
  std::unique_ptr<Branch> make_branch() override {
    const DeviceScope scope(index_);
    return std::make_unique<StreamBranch>();
  }
  /// Through a graph, since launching a small kernel takes the host longer than running it.
  double time(const Enqueue& work) override {
    const DeviceScope scope(index_);
    return Recording(work).seconds(stream_.get());
  }

 private:
  int index_;
  std::string name_;
  OwnedStream stream_;
  Owned<cudaMemPool_t, cudaMemPoolDestroy> pool_;
  Owned<Fault*, cudaFreeHost> fault_;
  Tuner tuner_;
  CompiledKernels compiled_;
  KernelTable kernels_;
  Products products_;
};

}  // namespace
}  // namespace convoy::detail::cuda

extern "C" [[gnu::visibility("default")]] convoy::detail::Backend* convoy_make_backend_v1(
    int device_index) {
  return new convoy::detail::cuda::CudaBackend(device_index);
}
