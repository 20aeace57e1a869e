#include "cuda/runtime.hpp"

#include <dlfcn.h>

#include "graph/errors.hpp"

namespace convoy::detail::cuda {
namespace {

/// The runtime cannot say: it takes device 0 for current on a thread that has chosen none.
bool has_current_context() {
  using GetCurrent = int(void**);
  static auto* const get_current =
      reinterpret_cast<GetCurrent*>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxGetCurrent"));
  void* context = nullptr;
  return get_current && get_current(&context) == 0 && context;
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // clears it, so that it is not blamed on the next launch
  fail("CUDA failed while {}: {}", doing, cudaGetErrorString(status));
}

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
