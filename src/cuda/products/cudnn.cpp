// Convolutions by cuDNN's backend API, on channels-last tensors.
#include <algorithm>
#include <mutex>

#include "cuda/cudnn_descriptor.hpp"
#include "cuda/kernels.hpp"
#include "cuda/tuner.hpp"
#include "ops/conv.hpp"

namespace convoy::detail::cuda {
namespace {

using Pass = ConvProblem::Pass;

/// The names by which a variant pack finds x, w and y.
constexpr std::array<int64_t, 3> tensor_ids{'x', 'w', 'y'};

/// Made on first use, since that loads cuDNN's engines. One thread at a time may hold it.
class Handle {
 public:
  auto with(const auto& use) {
    const std::scoped_lock lock(mutex_);
    if (!handle_) {
      cudnnHandle_t handle = nullptr;
      check(cudnnCreate(&handle), "starting");
      handle_.reset(handle);
    }
    return use(handle_.get());
  }

 private:
  std::mutex mutex_;
  Owned<cudnnHandle_t, cudnnDestroy> handle_;
};

Descriptor describe_tensor(const TensorType& type, int64_t id) {
  const cudnnDataType_t data_type =
      type.dtype == DType::bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
  const Dims strides = type.strides();
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, &data_type)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, type.shape)
      .set(CUDNN_ATTR_TENSOR_STRIDES, std::span(strides).first(4))
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 16)
      .finalize();
}

Descriptor describe_window(const Window& window) {
  const cudnnDataType_t sums = CUDNN_DATA_FLOAT;
  const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, &sums)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, &mode)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 2)
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, window.stride)
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, window.dilation)
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, window.padding)
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, window.padding)
      .finalize();
}

/// cuDNN has other names for everything in each pass.
struct PassNames {
  cudnnBackendDescriptorType_t operation;
  Descriptor::Name alpha, beta, window, x, w, y;
};

PassNames names_for(Pass pass) {
  if (pass == Pass::forward) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
            CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y};
  }
  if (pass == Pass::input_grad) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
            CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY};
  }
  return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY};
}

/// The engines that cuDNN's heuristics offer, best first. It infers the groups from the shapes.
std::vector<Descriptor> ranked_engines(cudnnHandle_t handle, const ConvProblem& problem) {
  const PassNames names = names_for(problem.pass);
  const float alpha = 1;
  const float beta = 0;
  Descriptor operation(names.operation);
  operation.set(names.alpha, CUDNN_TYPE_FLOAT, &alpha)
      .set(names.beta, CUDNN_TYPE_FLOAT, &beta)
      .set(names.window, describe_window(problem.window))
      .set(names.x, describe_tensor(problem.x, tensor_ids[0]))
      .set(names.w, describe_tensor(problem.w, tensor_ids[1]))
      .set(names.y, describe_tensor(problem.y, tensor_ids[2]));
  if (!operation.try_finalize()) return {};
  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, static_cast<const void*>(&handle))
      .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation);
  if (!graph.try_finalize()) return {};

  const cudnnBackendHeurMode_t mode = CUDNN_HEUR_MODE_A;
  Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, &mode);
  if (!heuristics.try_finalize()) return {};
  return heuristics.parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 64);
}

bool is_acceptable(const Descriptor& configuration, DType dtype, bool deterministic) {
  const Descriptor engine =
      configuration.parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  const auto behaviour = engine.values<cudnnBackendBehaviorNote_t>(
      CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
  if (std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) > 0) return false;
  const auto numerics = engine.values<cudnnBackendNumericalNote_t>(
      CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  return std::ranges::none_of(numerics, [&](cudnnBackendNumericalNote_t note) {
    // On float32 data, tensor cores mean TF32.
    return note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && dtype == DType::f32) ||
           (note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC && deterministic);
  });
}

void execute(Handle& handle, const Descriptor& plan, Pass pass, const Launch& launch) {
  const std::array<void*, 3> addresses =
      ConvProblem::arrange(pass, launch.inputs[0], launch.inputs[1], launch.outputs[0]);
  Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  pack.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, tensor_ids)
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
           static_cast<const void*>(addresses.data()), addresses.size())
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
           static_cast<const void*>(&launch.workspace))
      .finalize();
  handle.with([&](cudnnHandle_t held) {
    check(cudnnSetStream(held, stream_of(launch)), "choosing a stream");
    const cudnnStatus_t status = cudnnBackendExecute(held, plan.get(), pack.get());
    // The stream may be a capture's, which is about to be destroyed.
    check(cudnnSetStream(held, nullptr), "choosing a stream");
    check(status, "convolving");
  });
}

std::optional<Kernel> build(const std::shared_ptr<Handle>& handle, const ConvProblem& problem,
                            const Descriptor& configuration, int rank) {
  Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  const bool is_supported = handle->with([&](cudnnHandle_t held) {
    return plan
        .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, static_cast<const void*>(&held))
        .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration)
        .try_finalize();
  });
  if (!is_supported) return std::nullopt;
  const int64_t workspace =
      plan.values<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1).at(0);
  // Room for padded copies of the operands; the few engines that want far more are not worth it.
  const int64_t operands = problem.x.bytes() + problem.w.bytes() + problem.y.bytes();
  if (workspace > (int64_t{64} << 20) + 4 * operands) return std::nullopt;
  return Kernel{fmt::format("cuDNN, ranked {}", rank + 1), workspace,
                [handle, plan, pass = problem.pass](const Launch& launch) {
                  execute(*handle, plan, pass, launch);
                }};
}

}  // namespace

void add_cudnn_kernels(KernelTable& table, Tuner& tuner) {
  const auto factory = [handle = std::make_shared<Handle>(),
                        &tuner](const KernelRequest& request) -> std::optional<Kernel> {
    const DType dtype = request.inputs[0].dtype;
    if (dtype == DType::f64) return std::nullopt;
    const ConvProblem problem = ConvProblem::of(request.op, request.inputs, request.outputs[0]);
    const std::vector<Descriptor> engines =
        handle->with([&](cudnnHandle_t held) { return ranked_engines(held, problem); });
    return tuner.choose(request, fmt::format("cuDNN {}", cudnnGetVersion()),
                        static_cast<int>(engines.size()), [&](int rank) {
                          return is_acceptable(engines[rank], dtype, request.options.deterministic)
                                     ? build(handle, problem, engines[rank], rank)
                                     : std::nullopt;
                        });
  };
  table.add_fast(ConvOps{}, factory);
}

}  // namespace convoy::detail::cuda
