#include "cuda/runtime.hpp"

#include <dlfcn.h>
#include <utility>

#include "base/errors.hpp"

namespace convoy::detail::cuda {
namespace {

template <class Function>
Function* driver_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name));
}

/// The runtime cannot say: it takes device 0 for current on a thread that has chosen none.
bool has_current_context() {
  static auto* const get_current = driver_function<int(void**)>("cuCtxGetCurrent");
  void* context = nullptr;
  return get_current && get_current(&context) == 0 && context;
}

/// The runtime's own function would open device 0 on a thread that has chosen none.
void exchange_capture_mode(cudaStreamCaptureMode& mode) {
  static auto* const exchange =
      driver_function<int(cudaStreamCaptureMode*)>("cuThreadExchangeStreamCaptureMode");
  if (exchange) exchange(&mode);
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // clears it, so that it is not blamed on the next launch
  fail("CUDA failed while {}: {}", doing, cudaGetErrorString(status));
}

void launch_overlapping(const void* kernel, dim3 blocks, dim3 threads, size_t shared_bytes,
                        cudaStream_t stream, const void* const* arguments) {
  // Code compiled for an older GPU does not wait, even on a newer one.
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, kernel), "loading a kernel");
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t configuration{blocks, threads,  shared_bytes,
                                         stream, &overlap, compiled.ptxVersion >= 90 ? 1U : 0U};
  check(cudaLaunchKernelExC(&configuration, kernel, const_cast<void**>(arguments)),
        "launching a kernel");
}

int resident_blocks(const void* kernel, int threads, size_t shared_bytes) {
  int device = 0;
  check(cudaGetDevice(&device), "asking for the device");
  const auto limit = [&](cudaDeviceAttr name) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, name, device), "reading the device's properties");
    return value;
  };
  const int most_bytes = limit(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  if (std::cmp_greater(shared_bytes, most_bytes)) return 0;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_bytes),
        "loading a kernel");
  int on_each = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&on_each, kernel, threads, shared_bytes),
        "loading a kernel");
  return on_each * limit(cudaDevAttrMultiProcessorCount);
}

RelaxedCapture::RelaxedCapture() { exchange_capture_mode(other_); }

RelaxedCapture::~RelaxedCapture() { exchange_capture_mode(other_); }

DeviceScope::DeviceScope(int device) : device_(device), outer_(device) {
  // Going back to a device that nobody chose would open it, and cost its memory for each rank.
  const bool has_chosen = has_current_context();
  if (has_chosen) check(cudaGetDevice(&outer_), "asking for the device");
  if (!has_chosen || outer_ != device_) check(cudaSetDevice(device_), "choosing the device");
}

DeviceScope::~DeviceScope() {
  if (outer_ != device_) cudaSetDevice(outer_);
}

OwnedEvent make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "making an event");
  return OwnedEvent(event);
}

OwnedStream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
  return OwnedStream(stream);
}

void order_streams(Stream first, Stream then, const OwnedEvent& event) {
  check(cudaEventRecord(event.get(), static_cast<cudaStream_t>(first)), "ordering streams");
  check(cudaStreamWaitEvent(static_cast<cudaStream_t>(then), event.get()), "ordering streams");
}

Stream StreamBranch::fork(Stream from) {
  order_streams(from, stream_.get(), event_);
  has_work_ = true;
  return stream_.get();
}

void StreamBranch::join(Stream into) {
  if (std::exchange(has_work_, false)) order_streams(stream_.get(), into, event_);
}

Recording::Recording(const Enqueue& work) {
  const OwnedStream stream = make_stream();
  check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeRelaxed), "starting a capture");
  cudaGraph_t captured = nullptr;
  Owned<cudaGraph_t, cudaGraphDestroy> graph;
  const auto end_capture = [&] {
    const cudaError_t status = cudaStreamEndCapture(stream.get(), &captured);
    graph.reset(captured);
    return status;
  };
  try {
    work(stream.get());
  } catch (...) {
    end_capture();
    cudaGetLastError();
    throw;
  }
  check(end_capture(), "capturing a graph");
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph.get()), "preparing a graph");
  graph_.reset(executable);
}

void Recording::launch(cudaStream_t stream) const {
  check(cudaGraphLaunch(graph_.get(), stream), "launching a graph");
}

double Recording::seconds(cudaStream_t stream) const {
  const auto start = make_event();
  const auto stop = make_event();
  check(cudaGraphUpload(graph_.get(), stream), "uploading a graph");
  check(cudaEventRecord(start.get(), stream), "timing");
  launch(stream);
  check(cudaEventRecord(stop.get(), stream), "timing");
  check(cudaEventSynchronize(stop.get()), "running a graph");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "timing");
  return milliseconds / 1e3;
}

}  // namespace convoy::detail::cuda
