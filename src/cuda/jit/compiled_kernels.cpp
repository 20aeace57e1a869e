#include "cuda/jit/compiled_kernels.hpp"

#include <future>
#include <semaphore>

#include "cuda/jit/driver.hpp"

namespace convoy::detail::cuda {
namespace {

/// Each compiler takes about 100 MiB, so only some run at once.
std::string compile_in_turn(const KernelSource& source, int capability) {
  static std::counting_semaphore<> turns(std::clamp(std::thread::hardware_concurrency(), 1U, 12U));
  turns.acquire();
  const std::shared_ptr<void> turn(nullptr, [](void*) { turns.release(); });
  return compile(source, capability);
}

int capability_of(int device) {
  const auto part = [&](cudaDeviceAttr name) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, name, device), "reading the device's properties");
    return value;
  };
  return 10 * part(cudaDevAttrComputeCapabilityMajor) + part(cudaDevAttrComputeCapabilityMinor);
}

}  // namespace

class Compilation {
 public:
  Compilation(const KernelSource& source, int device, int capability)
      : overlaps(capability >= hopper),
        device_(device),
        shared_bytes_(source.shared_bytes),
        code_(std::async(std::launch::async, compile_in_turn, source, capability)) {}

  void wait() const { code_.wait(); }

  CUkernel kernel() {
    const std::scoped_lock lock(mutex_);
    if (kernel_) return kernel_;
    CUlibrary library = nullptr;
    CONVOY_CALL_DRIVER(cuLibraryLoadData, &library, code_.get().data(), nullptr, nullptr, 0U,
                       nullptr, nullptr, 0U);
    CONVOY_CALL_DRIVER(cuLibraryGetKernel, &kernel_, library, "kernel");
    CUdevice device = 0;
    CONVOY_CALL_DRIVER(cuDeviceGet, &device, device_);
    CONVOY_CALL_DRIVER(cuKernelSetAttribute, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                       shared_bytes_, kernel_, device);
    return kernel_;
  }

  /// Whether it may start while the kernel before it ends.
  bool overlaps;

 private:
  int device_, shared_bytes_;
  std::shared_future<std::string> code_;
  std::mutex mutex_;
  CUkernel kernel_ = nullptr;
};

// The last copy waits, so that no compiler is still running when the process ends.
CompiledKernel::CompiledKernel(const std::shared_ptr<Compilation>& compilation)
    : compilation_(compilation.get(), [compilation](Compilation*) { compilation->wait(); }) {}

void CompiledKernel::launch(const Grid& grid, const Launch& launch,
                            std::vector<uint64_t> argument) const {
  // The kernel's structure may end in padding, up to the alignment of a tensor map.
  argument.resize(round_up(std::ssize(argument), 8));
  void* address = argument.data();
  const auto [blocks, threads, shared_bytes] = grid;
  CUlaunchAttribute overlap{};
  overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig configuration{blocks.x,
                                     blocks.y,
                                     blocks.z,
                                     threads.x,
                                     threads.y,
                                     threads.z,
                                     static_cast<unsigned>(shared_bytes),
                                     stream_of(launch),
                                     &overlap,
                                     compilation_->overlaps ? 1U : 0U};
  CONVOY_CALL_DRIVER(cuLaunchKernelEx, &configuration,
                     reinterpret_cast<CUfunction>(compilation_->kernel()), &address, nullptr);
}

CompiledKernels::CompiledKernels(int device)
    : device_(device),
      capability_(capability_of(device)),
      are_available_(can_compile_for(capability_)) {}

CompiledKernel CompiledKernels::get(const KernelSource& source) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Compilation>& compilation = by_text_[source.text];
  if (!compilation) compilation = std::make_shared<Compilation>(source, device_, capability_);
  return CompiledKernel(compilation);
}

}  // namespace convoy::detail::cuda
