#include "cuda/products/cudnn_graph.hpp"

#include <algorithm>
#include <numeric>

namespace convoy::detail::cuda {
namespace {

using Pass = ConvProblem::Pass;

/// Ports are numbered from 1, and tensors that never reach memory from here.
constexpr int64_t first_inner_id = 100;

Descriptor describe_tensor(DType dtype, const Shape& shape, const Dims& strides, int64_t id) {
  const cudnnDataType_t data_type = dtype == DType::bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
  const bool is_inner = id >= first_inner_id;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, &data_type)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, shape)
      .set(CUDNN_ATTR_TENSOR_STRIDES, std::span(strides).first(4))
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 16)
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, &is_inner)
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

Descriptor describe_pointwise(cudnnPointwiseMode_t mode, const Descriptor& x,
                              const std::optional<Descriptor>& other, const Descriptor& y) {
  const cudnnDataType_t precision = CUDNN_DATA_FLOAT;
  Descriptor formula(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  formula.set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, &mode)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, &precision);
  Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, formula.finalize())
      .set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, x)
      .set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, y);
  if (other) operation.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, *other);
  return operation;
}

}  // namespace

CudnnGraph::CudnnGraph(const KernelRequest& request, CudnnForm form) {
  const ConvProblem problem = convolution_of(request);
  if (form == CudnnForm::by_group) calls_ = problem.groups;
  const auto [x, w, y] = ConvProblem::arrange<std::optional<size_t>>(problem.pass, 0, 1, {});
  const bool has_epilogue = form == CudnnForm::with_epilogue;
  const Descriptor result = has_epilogue ? add_inner(problem.y) : add_port(y, problem.y, 1);

  // cuDNN infers the groups from the shapes.
  const PassNames names = names_for(problem.pass);
  const float alpha = 1;
  const float beta = 0;
  Descriptor core(names.operation);
  core.set(names.alpha, CUDNN_TYPE_FLOAT, &alpha)
      .set(names.beta, CUDNN_TYPE_FLOAT, &beta)
      .set(names.window, describe_window(problem.window))
      .set(names.x, add_port(x, problem.x, 1))
      .set(names.w, add_port(w, problem.w, 0))
      .set(names.y, result);
  operations_.push_back(core);
  if (has_epilogue) add_epilogue(*request.op.as<Product>(), result, problem.y);

  const auto is_aligned = [](const Port& port) { return port.bytes_between_calls % 16 == 0; };
  if (!std::ranges::all_of(ports_, is_aligned) ||
      !std::ranges::all_of(operations_, &Descriptor::try_finalize))
    operations_.clear();
}

Descriptor CudnnGraph::bind(const Launch& launch, int64_t call) const {
  std::vector<int64_t> ids(ports_.size());
  std::iota(ids.begin(), ids.end(), 1);
  std::vector<void*> addresses(ports_.size());
  std::ranges::transform(ports_, addresses.begin(), [&](const Port& port) {
    void* whole = port.position ? launch.inputs[*port.position] : launch.outputs[0];
    return static_cast<std::byte*>(whole) + call * port.bytes_between_calls;
  });
  return Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
      .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
           static_cast<const void*>(addresses.data()), addresses.size())
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
           static_cast<const void*>(&launch.workspace))
      .finalize();
}

Descriptor CudnnGraph::add_port(std::optional<size_t> position, const TensorType& type, int axis) {
  Shape shape = type.shape;
  shape[axis] /= calls_;
  const int64_t elements = calls_ == 1 ? 0 : shape[axis] * type.strides()[axis];
  ports_.push_back({position, elements * bytes_of(type.dtype)});
  return describe_tensor(type.dtype, shape, type.strides(), std::ssize(ports_));
}

Descriptor CudnnGraph::add_inner(const TensorType& like) {
  return describe_tensor(DType::f32, like.shape, like.strides(), first_inner_id + inner_count_++);
}

void CudnnGraph::add_epilogue(const Product& product, const Descriptor& core_result,
                              const TensorType& y) {
  Descriptor value = core_result;
  const auto apply = [&](cudnnPointwiseMode_t mode, const std::optional<Descriptor>& other,
                         bool is_last) {
    const Descriptor next = is_last ? add_port({}, y, 1) : add_inner(y);
    operations_.push_back(describe_pointwise(mode, value, other, next));
    value = next;
  };
  if (product.adds_residual)
    apply(CUDNN_POINTWISE_ADD, add_port(Product::like_result, y, 1), false);
  apply(CUDNN_POINTWISE_ADD,
        add_port(product.bias_position() + 1, {DType::bf16, {1, y.dim(1), 1, 1}}, 1),
        !product.rectifies);
  if (product.rectifies) apply(CUDNN_POINTWISE_RELU_FWD, std::nullopt, true);
}

}  // namespace convoy::detail::cuda
