// Convolutions by cuDNN's backend API.
#include <algorithm>
#include <mutex>

#include "cuda/products/cudnn_graph.hpp"

namespace convoy::detail::cuda {

/// Its handle is made on first use, since that loads the engines. One thread at a time may hold it.
class Cudnn {
 public:
  auto with(const auto& use) {
    const std::scoped_lock lock(mutex_);
    if (!handle_) {
      idle_stream_ = make_stream();
      cudnnHandle_t handle = nullptr;
      check(cudnnCreate(&handle), "starting");
      handle_.reset(handle);
      check(cudnnSetStream(handle, idle_stream_.get()), "choosing a stream");
    }
    return use(handle_.get());
  }

 private:
  std::mutex mutex_;
  /// The handle's stream between runs. The default, CUDA's legacy stream, can break a capture.
  OwnedStream idle_stream_;
  Owned<cudnnHandle_t, cudnnDestroy> handle_;
};

namespace {

/// The engines that cuDNN's heuristics offer, best first.
std::vector<Descriptor> ranked_engines(cudnnHandle_t handle, const CudnnGraph& described) {
  if (described.operations().empty()) return {};
  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, static_cast<const void*>(&handle))
      .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, described.operations());
  if (!graph.try_finalize()) return {};

  const cudnnBackendHeurMode_t mode = CUDNN_HEUR_MODE_A;
  Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, &mode);
  if (!heuristics.try_finalize()) return {};
  return heuristics.parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 64);
}

/// No engine makes that promise before cuDNN 9.1.
bool promises_nan([[maybe_unused]] cudnnBackendNumericalNote_t note) {
#if CUDNN_VERSION >= 90100
  return note == CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP;
#else
  return false;
#endif
}

bool is_acceptable(const Descriptor& configuration, const KernelRequest& request, CudnnForm form) {
  const Descriptor engine =
      configuration.parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  const auto behaviour = engine.values<cudnnBackendBehaviorNote_t>(
      CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
  if (std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) > 0) return false;
  const auto numerics = engine.values<cudnnBackendNumericalNote_t>(
      CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  const bool rectifies = form == CudnnForm::with_epilogue && request.op.as<Product>()->rectifies;
  if (rectifies && std::ranges::none_of(numerics, promises_nan)) return false;
  return std::ranges::none_of(numerics, [&](cudnnBackendNumericalNote_t note) {
    // On float32 data, tensor cores mean TF32.
    return note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && request.inputs[0].dtype == DType::f32) ||
           (note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC && request.options.deterministic);
  });
}

void execute(cudnnHandle_t handle, const Descriptor& plan, const Descriptor& addresses,
             cudaStream_t stream) {
  cudaStream_t idle = nullptr;
  check(cudnnGetStream(handle, &idle), "choosing a stream");
  check(cudnnSetStream(handle, stream), "choosing a stream");
  const cudnnStatus_t status = cudnnBackendExecute(handle, plan.get(), addresses.get());
  // The stream may be a capture's, which is about to be destroyed.
  check(cudnnSetStream(handle, idle), "choosing a stream");
  check(status, "convolving");
}

std::optional<Descriptor> plan_of(cudnnHandle_t handle, const Descriptor& configuration) {
  Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, static_cast<const void*>(&handle))
      .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
  return plan.try_finalize() ? std::optional(plan) : std::nullopt;
}

}  // namespace

std::shared_ptr<Cudnn> make_cudnn() { return std::make_shared<Cudnn>(); }

Candidates cudnn_convolutions(const std::shared_ptr<Cudnn>& cudnn, const KernelRequest& request,
                              CudnnForm form) {
  const auto graph = std::make_shared<const CudnnGraph>(request, form);
  const std::vector<Descriptor> engines =
      cudnn->with([&](cudnnHandle_t handle) { return ranked_engines(handle, *graph); });
  // Room for padded copies of the operands; the few engines that want far more are not worth it.
  const int64_t most_workspace =
      (int64_t{64} << 20) +
      4 * (request.inputs[0].bytes() + request.inputs[1].bytes() + request.outputs[0].bytes());

  const auto at = [=](int rank) -> std::optional<Kernel> {
    if (!is_acceptable(engines[rank], request, form)) return std::nullopt;
    const std::optional<Descriptor> plan =
        cudnn->with([&](cudnnHandle_t handle) { return plan_of(handle, engines[rank]); });
    if (!plan) return std::nullopt;
    const int64_t workspace =
        plan->values<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1).at(0);
    if (workspace > most_workspace) return std::nullopt;
    const auto run = [cudnn, graph, plan](const Launch& launch) {
      cudnn->with([&](cudnnHandle_t handle) {
        for (int64_t call = 0; call < graph->calls(); ++call)
          execute(handle, *plan, graph->bind(launch, call), stream_of(launch));
      });
    };
    constexpr std::array forms{"", " by group", " with the epilogue"};
    return Kernel{fmt::format("cuDNN{}, ranked {}", forms.at(static_cast<size_t>(form)), rank + 1),
                  workspace, run};
  };
  return {static_cast<int>(engines.size()), at, cudnnGetVersion()};
}

}  // namespace convoy::detail::cuda
