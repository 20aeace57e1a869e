// The CUDA runtime, with errors as exceptions and owners for its handles.
#pragma once

#include <cuda_runtime_api.h>

#include <filesystem>
#include <memory>

#include "graph/backend.hpp"

namespace convoy::detail::cuda {

void check(cudaError_t status, const char* doing);

inline cudaStream_t stream_of(const Launch& launch) {
  return static_cast<cudaStream_t>(launch.stream);
}

inline constexpr int block_threads = 256;

struct Grid {
  dim3 blocks;
  dim3 threads = block_threads;
  size_t shared_bytes = 0;
};

/// From sm_90 on, the kernel may start before the last one has ended, and has to wait for it.
void launch_overlapping(const void* kernel, dim3 blocks, dim3 threads, size_t shared_bytes,
                        cudaStream_t stream, const void* const* arguments);

/// How many blocks of a kernel the current device runs at once; none if they need more shared
/// memory than it has. The kernel may then be launched with that much.
int resident_blocks(const void* kernel, int threads, size_t shared_bytes);

/// Keeps this thread's calls from breaking a stream capture. By CUDA's default, a thread that
/// allocates, frees or waits invalidates any other thread's capture, whatever its stream.
class RelaxedCapture {
 public:
  RelaxedCapture();
  ~RelaxedCapture();
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  cudaStreamCaptureMode other_ = cudaStreamCaptureModeRelaxed;
};

/// Owns a handle that `Destroy` frees.
template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const {
    const RelaxedCapture relaxed;
    Destroy(handle);
  }
};
template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

/// Makes a device current and relaxes capture, and then gives the caller's own settings back.
/// Every call of CUDA or of its libraries belongs inside one.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  RelaxedCapture relaxed_;
  int device_;
  int outer_;
};

using OwnedStream = Owned<cudaStream_t, cudaStreamDestroy>;
OwnedStream make_stream();

using OwnedEvent = Owned<cudaEvent_t, cudaEventDestroy>;
OwnedEvent make_event(unsigned flags = cudaEventDefault);

/// Has `then` wait for all that `first` has been given.
void order_streams(Stream first, Stream then, const OwnedEvent& event);

/// Events tie its stream to the other, and in a recording they become edges.
class StreamBranch final : public Branch {
 public:
  Stream fork(Stream from) override;
  void join(Stream into) override;

 private:
  OwnedStream stream_ = make_stream();
  OwnedEvent event_ = make_event(cudaEventDisableTiming);
  bool has_work_ = false;
};

/// Work captured as a CUDA graph. Capture has a stream of its own, so that other threads can go
/// on using the device's.
class Recording {
 public:
  explicit Recording(const Enqueue& work);
  void launch(cudaStream_t stream) const;
  /// Launches it, and waits.
  [[nodiscard]] double seconds(cudaStream_t stream) const;

 private:
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
};

}  // namespace convoy::detail::cuda
