// What a device offers to plans. Nothing above this interface knows a back end.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "graph/op.hpp"

namespace convoy::detail {

/// Bad data that only a running kernel can see. It becomes an Error when the host next looks.
enum class Fault : uint8_t { none, label_out_of_range, index_out_of_range, lone_value };

/// Throws for a fault that a kernel has reported, and clears it.
CONVOY_EXPORT void raise_fault(Fault& fault);

/// A device's queue of work; null on the CPU, whose kernels finish before they return.
using Stream = void*;

/// The addresses for one run of a kernel.
struct Launch {
  void* const* inputs = nullptr;
  void* const* outputs = nullptr;
  void* workspace = nullptr;
  Stream stream = nullptr;
  Fault* fault = nullptr;
};

/// A node's work with every decision made. It keeps nothing between runs.
struct Kernel {
  /// Which implementation this is, for profiles.
  std::string name;
  int64_t workspace_bytes = 0;
  std::function<void(const Launch&)> run;
  /// Operands over which the first result may be written, if it has their type.
  std::vector<size_t> reusable = {};
  /// On the CPU: whether it calls a library that asks OpenMP for threads itself.
  bool starts_threads = false;
};

/// One of a back end's kernels for a convolution or matrix product.
struct KernelChoice {
  /// Whose it is, such as "cuDNN" or "winograd".
  std::string supplier;
  /// Its place among that supplier's candidates.
  int rank = 0;
};

struct KernelOptions {
  bool deterministic = false;
  /// Whether to time the candidates, which pays only for a plan that runs many times.
  bool tune = false;
  /// Whether to pass over every fast path.
  bool plain = false;
  /// The kernel that every product takes, wherever it can be used.
  std::optional<KernelChoice> pinned = {};
};

struct KernelRequest {
  Op op;
  Types inputs;
  Types outputs;
  KernelOptions options;
  /// Where each operand lies, if its values never change, and otherwise null. A kernel may copy
  /// such an operand into a form of its own while it is being made.
  std::vector<const void*> constants = {};
};

/// Rewrites that a back end has kernels for.
struct Fusions {
  /// Bias or batch norm, an activation and pooling in one pass, forward and backward.
  bool channel_chains = false;
  /// Whether its programs can store and load one bit for each element.
  bool signs = false;
  /// The type in which a convolution or matrix product also does what follows on its result.
  std::optional<DType> products = {};
  /// Such products also give batch norm's moments, and a bias's gradient.
  bool product_sums = false;
  /// One launch for the casts of all the graph's inputs.
  bool batched_casts = false;
  /// Resizing along both axes in one pass.
  bool resamples_planes = false;
  /// The narrowest type in which it runs programs of any elementwise work and sums.
  std::optional<DType> pointwise = {};
  /// Whether such a program can be the epilogue of a product.
  bool product_programs = false;
  /// Whether even an exponential is computed again sooner than it is read from memory.
  bool has_spare_arithmetic = false;
  /// Whether its products in bfloat16 are so fast that more multiplications are worth fewer or
  /// wider loads: norms from covariances, and strided convolutions over phases.
  bool recasts_convolutions = false;
};

using Enqueue = std::function<void(Stream)>;

/// A second queue, whose work may run beside that of the stream it leaves.
class Branch {
 public:
  virtual ~Branch() = default;
  /// The branch's stream, which now waits for all that `from` has been given.
  virtual Stream fork(Stream from) = 0;
  /// Has `into` wait for all that the branch has been given.
  virtual void join(Stream into) = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  /// The hardware, for people.
  [[nodiscard]] virtual std::string description() const = 0;

  /// Uninitialized, and aligned for any kernel.
  virtual std::shared_ptr<void> allocate(int64_t bytes) = 0;
  /// Host memory that the device reads at its full speed.
  virtual std::shared_ptr<void> allocate_pinned(int64_t bytes) = 0;
  /// A GPU's free memory, or all of the host's.
  [[nodiscard]] virtual int64_t memory_bytes() const = 0;
  /// The three copies are ordered with kernels, and are done with host memory when they return.
  virtual void upload(void* to, const void* from, int64_t bytes) = 0;
  virtual void download(void* to, const void* from, int64_t bytes) = 0;
  virtual void copy(void* to, const void* from, int64_t bytes) = 0;
  /// For a batch after each step: it is like `upload` to that place, but its bytes may travel while
  /// earlier kernels still run.
  virtual std::function<void(const void* from)> make_uploader(void* to, int64_t bytes) {
    return [=, this](const void* from) { upload(to, from, bytes); };
  }
  virtual void synchronize() = 0;

  [[nodiscard]] virtual Fusions fusions() const = 0;
  /// Throws if the back end cannot run the operator on these types.
  virtual Kernel make_kernel(const KernelRequest& request) = 0;
  /// Starts the slow parts of `make_kernel`, such as compiling the candidates that it will time,
  /// and gives what must be held until then. A plan calls it for all its nodes first.
  virtual std::vector<Kernel> anticipate(const KernelRequest& /*request*/) { return {}; }
  virtual Stream stream() = 0;
  /// For memory that is shared with another library: has the stream `then` wait for all that
  /// `first` has been given, or the host for every stream of the device.
  virtual void order(Stream /*first*/, Stream /*then*/) {}
  virtual void wait_for_all_streams() {}
  virtual Fault& fault() = 0;

  /// Whether replaying recorded work is cheaper than enqueuing it again.
  [[nodiscard]] virtual bool gains_from_recording() const = 0;
  /// Returns a function that repeats the work at the same addresses. Nothing runs yet.
  virtual std::function<void()> record(const Enqueue& work) = 0;
  /// For use inside a recording. Null on a device that gains nothing from it.
  virtual std::unique_ptr<Branch> make_branch() { return nullptr; }
  /// The seconds that `work` takes on the device.
  virtual double time(const Enqueue& work) = 0;
};

/// The device's back end, loaded on first use. Throws, with the reason, if there is none.
CONVOY_EXPORT Backend& backend_of(Device device);

/// Something only on a machine that has NVIDIA's driver, but no GPU that works.
std::optional<std::string> why_the_gpu_is_unused();

std::unique_ptr<Backend> make_cpu_backend();

/// A plug-in exports one function of this type. Its name has the version of this interface.
using BackendEntryPoint = Backend*(int device_index);
inline constexpr const char* backend_entry_point = "convoy_make_backend_v1";

}  // namespace convoy::detail
