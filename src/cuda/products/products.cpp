// Gathers the candidates for a convolution or a matrix product, for the tuner to choose from.
#include <algorithm>

#include "base/errors.hpp"
#include "cuda/jit/compiled_kernels.hpp"
#include "cuda/kernels.hpp"
#include "cuda/products/suppliers.hpp"
#include "ops/batch_norm.hpp"
#include "ops/chain.hpp"

namespace convoy::detail::cuda {
namespace {

/// A product's epilogue as a node of its own, for cores that cannot do it themselves.
struct SeparateEpilogue {
  Op op;
  /// Positions among the product's operands and then its results.
  std::vector<size_t> inputs;
  size_t output;

  static SeparateEpilogue of(const KernelRequest& request) {
    const Product& product = *request.op.as<Product>();
    const size_t y = request.inputs.size();
    if (product.gives_moments) return {ChannelMoments{}, {y}, y + 1};
    if (product.gives_sums) return {ChainSums{{.shape = request.inputs[0].shape}}, {0}, y + 1};
    const Chain chain{.map = product.adds_bias ? Chain::Map::bias : Chain::Map::none,
                      .activation = product.rectifies || product.masks ? Chain::Activation::relu
                                                                       : Chain::Activation::none,
                      .shape = request.outputs[0].shape};
    std::vector<size_t> inputs{y};
    if (product.reads_like_result()) inputs.push_back(Product::like_result);
    if (product.adds_bias) inputs.push_back(product.bias_position());
    if (product.masks) return {ChainInputGrad{chain}, inputs, y};
    return {ChainForward{chain, false, product.adds_residual}, inputs, y};
  }
};

Candidates with_separate_epilogue(Candidates cores, const KernelRequest& request,
                                  const KernelTable& table) {
  if (*request.op.as<Product>() == Epilogue{} || cores.count == 0) return cores;
  const SeparateEpilogue epilogue = SeparateEpilogue::of(request);
  Types types = request.inputs;
  types.insert(types.end(), request.outputs.begin(), request.outputs.end());
  KernelRequest asked{epilogue.op, {}, {types[epilogue.output]}, request.options};
  for (const size_t i : epilogue.inputs) asked.inputs.push_back(types[i]);

  cores.at = [core_at = std::move(cores.at), epilogue, second = table.make(asked, "CUDA"),
              operands = request.inputs.size()](int rank) {
    std::optional<Kernel> kernel = core_at(rank);
    if (!kernel) return kernel;
    kernel->name += fmt::format(", then {}", epilogue.op.name());
    kernel->workspace_bytes = std::max(kernel->workspace_bytes, second.workspace_bytes);
    kernel->run = [=, first = std::move(kernel->run)](const Launch& launch) {
      first(launch);
      const auto address = [&](size_t i) {
        return i < operands ? launch.inputs[i] : launch.outputs[i - operands];
      };
      std::array<void*, 3> inputs{};
      std::ranges::transform(epilogue.inputs, inputs.begin(), address);
      void* const output = address(epilogue.output);
      second.run({inputs.data(), &output, launch.workspace, launch.stream, launch.fault});
    };
    return kernel;
  };
  return cores;
}

constexpr int64_t few_groups = 4;

/// What Convoy's own kernels are good for.
enum class Prospect : uint8_t { none, worth_timing, likely_fastest };

Prospect prospect_of(const KernelRequest& request) {
  if (request.inputs[0].dtype != DType::bf16) return Prospect::none;
  if (const auto* matmul = request.op.as<Product>()->core.as<Matmul>()) {
    const int64_t depth = request.inputs[0].dim(matmul->transpose_a ? 0 : 1);
    const int64_t multiplications = request.outputs[0].size() * depth;
    if (multiplications > int64_t{1} << 29) return Prospect::none;
    return multiplications <= 1 << 25 && depth <= 4096 ? Prospect::likely_fastest
                                                       : Prospect::worth_timing;
  }
  const ConvProblem conv = convolution_of(request);
  const int64_t thinner = std::min(conv.x.dim(1), conv.y.dim(1)) / conv.groups;
  if (thinner > 64) return Prospect::none;
  // Groups thinner than a tensor core's tile leave most of it idle.
  const bool fills_tiles =
      conv.groups > few_groups && thinner >= 16 && conv.window.stride == Size2{1, 1};
  return thinner <= 32 && (conv.groups == 1 || fills_tiles) ? Prospect::likely_fastest
                                                            : Prospect::worth_timing;
}

/// In channels-last memory, a 1x1 convolution at stride 1 is a product of matrices.
std::optional<KernelRequest> as_matrix_product(KernelRequest request) {
  Product product = *request.op.as<Product>();
  if (product.core.as<Matmul>()) return std::nullopt;
  const ConvProblem conv = convolution_of(request);
  if (conv.groups > 1 || conv.w.dim(2) * conv.w.dim(3) > 1 || conv.window.stride != Size2{1, 1} ||
      conv.window.padding != Size2{0, 0})
    return std::nullopt;
  product.core =
      Matmul{conv.pass == ConvProblem::Pass::weight_grad, conv.pass == ConvProblem::Pass::forward};
  request.op = product;
  for (TensorType* type : {&request.inputs[0], &request.inputs[1], &request.outputs[0]})
    *type = {type->dtype, {type->size() / type->dim(1), type->dim(1)}};
  return request;
}

class Products {
 public:
  Products(const KernelTable& table, Tuner& tuner, CompiledKernels& compiled)
      : table_(&table), tuner_(&tuner), compiled_(&compiled) {}

  std::optional<Kernel> operator()(KernelRequest request) const {
    if (request.inputs[0].dtype == DType::f64) return std::nullopt;
    if (request.op.as<StackedMatmul>()) {
      const Supplier supplier{"cuBLASLt", [&] { return cublas_matmuls(cublas_, request); }};
      return tuner_->choose(request, {&supplier, 1});
    }
    request.op = Product::of(request.op);
    if (!request.op.as<Product>()->core.as<Matmul>() && suits_depthwise(convolution_of(request)))
      return depthwise(request).at(0);
    const Prospect prospect = prospect_of(request);
    std::vector<Supplier> suppliers = vendors(request);
    if (prospect != Prospect::none) {
      const bool leads = prospect == Prospect::likely_fastest;
      suppliers.insert(leads ? suppliers.begin() : suppliers.end(),
                       {"own", [&] { return own(request); }});
    }
    add_matrix_products(suppliers, request);
    if (std::optional<Kernel> kernel = tuner_->choose(request, suppliers)) return kernel;
    return with_separate_epilogue({1, [&](int) { return plain_core(request); }}, request, *table_)
        .at(0);
  }

 private:
  [[nodiscard]] Candidates depthwise(const KernelRequest& request) const {
    if (!compiled_->are_available() || !suits_sliding_rows(convolution_of(request)))
      return with_separate_epilogue(own_depthwise(request), request, *table_);
    Candidates found{1, [kernel = own_sliding_rows(request, *compiled_)](int) { return kernel; }};
    if (slides_with_epilogue(*request.op.as<Product>())) return found;
    return with_separate_epilogue(std::move(found), request, *table_);
  }

  /// Convoy's own matrix product leads where it is likely to be fastest.
  void add_matrix_products(std::vector<Supplier>& suppliers, const KernelRequest& request) const {
    const std::optional<KernelRequest> matrices = as_matrix_product(request);
    if (!matrices) return;
    const auto ended = [this, &request](Candidates cores) {
      return with_separate_epilogue(std::move(cores), request, *table_);
    };
    suppliers.push_back(
        {"cuBLASLt", [=, this] { return ended(cublas_matmuls(cublas_, *matrices)); }});
    const Prospect prospect = prospect_of(*matrices);
    if (prospect == Prospect::none) return;
    const auto own = [=] {
      const bool takes_moments = matrices->op.as<Product>()->gives_moments;
      return takes_moments ? ended(own_matmuls(*matrices)) : own_matmuls(*matrices);
    };
    constexpr int64_t few_rows = 1024;
    const bool leads =
        prospect == Prospect::likely_fastest && matrices->outputs[0].dim(0) <= few_rows;
    suppliers.insert(leads ? suppliers.begin() : suppliers.end(), {"own-matmul", own});
  }

  static Candidates own(const KernelRequest& request) {
    const Op& core = request.op.as<Product>()->core;
    if (core.as<Matmul>()) return own_matmuls(request);
    return core.as<Conv2dWeightGrad>() ? own_weight_grads(request) : own_convolutions(request);
  }

  [[nodiscard]] std::vector<Supplier> vendors(const KernelRequest& request) const {
    const Product& product = *request.op.as<Product>();
    const auto ended = [this, &request](Candidates cores) {
      return with_separate_epilogue(std::move(cores), request, *table_);
    };
    if (product.core.as<Matmul>())
      return {
          {"cuBLASLt", [=, this, &request] { return ended(cublas_matmuls(cublas_, request)); }}};

    const auto cudnn = [this, &request](CudnnForm form) {
      return cudnn_convolutions(cudnn_, request, form);
    };
    std::vector<Supplier> found;
    // With an epilogue, cuDNN takes many groups one at a time.
    const int64_t groups = convolution_of(request).groups;
    if (product.has_narrow_bias(request.inputs[0].dtype) && groups <= few_groups)
      found.push_back({"cuDNN-with-epilogue", [=] { return cudnn(CudnnForm::with_epilogue); }});
    found.push_back({"cuDNN", [=] { return ended(cudnn(CudnnForm::whole)); }});
    if (groups > 1 && groups <= few_groups)
      found.push_back({"cuDNN-by-group", [=] { return ended(cudnn(CudnnForm::by_group)); }});
    return found;
  }

  [[nodiscard]] Kernel plain_core(const KernelRequest& request) const {
    return table_->make({request.op.as<Product>()->core,
                         {request.inputs[0], request.inputs[1]},
                         {request.outputs[0]},
                         {.plain = true}},
                        "CUDA");
  }

  const KernelTable* table_;
  Tuner* tuner_;
  CompiledKernels* compiled_;
  std::shared_ptr<Cudnn> cudnn_ = make_cudnn();
  std::shared_ptr<Cublas> cublas_ = make_cublas();
};

}  // namespace

void add_product_kernels(KernelTable& table, Tuner& tuner, CompiledKernels& compiled) {
  table.add_fast(Join<ProductCores, OpList<Product, StackedMatmul>>{},
                 Products(table, tuner, compiled));
}

}  // namespace convoy::detail::cuda
