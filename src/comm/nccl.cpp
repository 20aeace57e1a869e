// The NCCL plug-in: sums in the memory of GPUs.
#include <nccl.h>

#include <exception>

#include "base/errors.hpp"
#include "comm/watchdog.hpp"
#include "cuda/runtime.hpp"
#include "graph/transport.hpp"

namespace convoy::detail::cuda {
namespace {

void check_nccl(ncclResult_t status, const char* doing) {
  if (status == ncclSuccess) return;
  fail("NCCL failed while {}: {} ({})", doing, ncclGetErrorString(status),
       ncclGetLastError(nullptr));
}

/// A sum that has been started reports a failure in no other way, and never ends.
std::optional<std::string> asynchronous_error(ncclComm_t ranks) {
  ncclResult_t status = ncclSuccess;
  if (const ncclResult_t asked = ncclCommGetAsyncError(ranks, &status); asked != ncclSuccess)
    status = asked;
  if (status == ncclSuccess || status == ncclInProgress) return std::nullopt;
  return fmt::format("NCCL has lost touch with another rank: {} ({})", ncclGetErrorString(status),
                     ncclGetLastError(nullptr));
}

/// An orderly end waits for the other ranks, which a failure may have left elsewhere.
void close_communicator(ncclComm_t ranks) {
  if (std::uncaught_exceptions() > 0 || asynchronous_error(ranks)) {
    ncclCommAbort(ranks);
  } else {
    ncclCommDestroy(ranks);
  }
}

/// Sums run in turn on a stream of their own. Events tie it to the caller's, and in a recording
/// they become the edges of a parallel branch.
class NcclSummer final : public Summer {
 public:
  NcclSummer(Transport& transport, int device) : device_(device) {
    const DeviceScope scope(device_);
    stream_ = make_stream();
    ready_ = make_event(cudaEventDisableTiming);

    ncclUniqueId id{};
    if (transport.rank() == 0) check_nccl(ncclGetUniqueId(&id), "starting");
    transport.gather({id.internal, sizeof(id.internal)})
        .front()
        .copy(id.internal, sizeof(id.internal));
    ncclComm_t ranks = nullptr;
    check_nccl(ncclCommInitRank(&ranks, transport.size(), id, transport.rank()),
               "joining the ranks, each of which needs a GPU of its own");
    ranks_.reset(ranks);
    watchdog_.emplace(transport.rank(), [ranks] { return asynchronous_error(ranks); });
  }

  void start(void* values, int64_t count, DType dtype, bool, Stream stream) override {
    const DeviceScope scope(device_);
    check(cudaEventRecord(ready_.get(), static_cast<cudaStream_t>(stream)), "starting a sum");
    check(cudaStreamWaitEvent(stream_.get(), ready_.get()), "starting a sum");
    check_nccl(ncclAllReduce(values, values, count, dtype == DType::f64 ? ncclDouble : ncclFloat,
                             ncclSum, ranks_.get(), stream_.get()),
               "summing");
    const OwnedEvent& done = pending_[values] = make_event(cudaEventDisableTiming);
    check(cudaEventRecord(done.get(), stream_.get()), "starting a sum");
  }

  void finish(void* values, Stream stream) override {
    const DeviceScope scope(device_);
    const OwnedEvent done = std::move(pending_.at(values));
    pending_.erase(values);
    check(cudaStreamWaitEvent(static_cast<cudaStream_t>(stream), done.get()), "awaiting a sum");
  }

 private:
  int device_;
  OwnedStream stream_;
  OwnedEvent ready_;
  std::map<void*, OwnedEvent> pending_;
  Owned<ncclComm_t, close_communicator> ranks_;
  /// After the communicator, so that it stops asking before that is destroyed.
  std::optional<Watchdog> watchdog_;
};

}  // namespace
}  // namespace convoy::detail::cuda

extern "C" [[gnu::visibility("default")]] convoy::detail::Summer* convoy_make_summer_v1(
    convoy::detail::Transport& transport, int device_index) {
  return new convoy::detail::cuda::NcclSummer(transport, device_index);
}
