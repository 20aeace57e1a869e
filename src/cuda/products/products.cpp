// Gathers the candidates for a convolution or a matrix product, for the tuner to choose from.
#include "cuda/products/products.hpp"

#include <algorithm>

#include "cuda/products/compiled/compiled.hpp"
#include "cuda/products/separate_epilogue.hpp"
#include "ops/registry.hpp"

namespace convoy::detail::cuda {
namespace {

using AnyProduct = Join<ProductCores, OpList<Product>>;
using CublasOnly = OpList<StackedMatmul, WideMatmul>;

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

/// As a Product. Only a program can step over the channels around an embedded tensor.
KernelRequest as_product(KernelRequest request) {
  Product product = Product::of(request.op);
  if (!std::ranges::all_of(request.inputs, &TensorType::is_native) ||
      !request.outputs[0].is_native())
    product = {{}, product.core, product.epilogue_as_program(request.inputs)};
  request.op = product;
  return request;
}

bool is_depthwise(const KernelRequest& request) {
  return !request.op.as<Product>()->core.as<Matmul>() && suits_depthwise(convolution_of(request));
}

/// Whether a precompiled kernel is likely to beat those that take the epilogue as a program.
bool favours_precompiled(const KernelRequest& request) {
  const std::optional<Gather> gather = gather_of(request);
  if (!gather) return false;
  const Product& product = *request.op.as<Product>();
  // Convoy's own convolution keeps thin filters in shared memory, and loads each pixel once.
  const bool is_thin = gather->taps > 1 ? gather->targets <= 32 && gather->sources.value <= 64
                                        : gather->depth() <= 16 && !product.program;
  if (is_thin && gather->groups == 1 && gather->pixels >= 1 << 16) return true;
  // Vendors multiply faster, which outweighs a second pass only in a deep product.
  const bool needs_second_pass = product.program || product.rectifies || product.gives_moments;
  const int64_t multiplications = int64_t{gather->pixels} * gather->targets * gather->depth();
  return gather->targets >= 128 && multiplications > 1 << 28 &&
         (gather->shift > 0 || gather->depth() >= (needs_second_pass ? 1024 : 256));
}

/// Whether the implicit GEMM is so far behind them that timing it is not worth its compilation.
bool is_for_vendors_alone(const KernelRequest& request) {
  const std::optional<Gather> gather = gather_of(request);
  return gather && gather->groups == 1 && !request.options.pinned &&
         int64_t{gather->pixels} * gather->targets * gather->depth() > int64_t{1} << 34 &&
         (gather->shift > 0 || (gather->taps > 1 && gather->depth() >= 1024));
}

bool is_small_in_float32(const KernelRequest& request) {
  // For a network's small last layer, cuBLASLt is not worth its start.
  constexpr int64_t few_weights = 1 << 16;
  const std::optional<ConvProblem> conv = as_convolution(request);
  return conv && suits_small_conv(*conv) &&
         (!request.op.as<Product>()->core.as<Matmul>() || conv->w.size() <= few_weights);
}

Candidates own_precompiled(const KernelRequest& request) {
  const Op& core = request.op.as<Product>()->core;
  if (core.as<Matmul>()) return own_matmuls(request);
  return core.as<Conv2dWeightGrad>() ? own_weight_grads(request) : own_convolutions(request);
}

}  // namespace

Products::Products(KernelTable& table, Tuner& tuner, CompiledKernels& compiled)
    : table_(&table), tuner_(&tuner), compiled_(&compiled) {
  table.add_fast(Join<AnyProduct, CublasOnly>{},
                 [this](const KernelRequest& request) { return make(request); });
}

std::vector<Kernel> Products::anticipate(const KernelRequest& asked) const {
  const auto is_empty = [](const TensorType& type) { return type.size() == 0; };
  if (!is_among(asked.op, AnyProduct{}) || asked.options.plain ||
      asked.inputs[0].dtype != DType::bf16 || std::ranges::any_of(asked.inputs, is_empty))
    return {};
  const KernelRequest request = as_product(asked);
  if (!tuner_->will_time(request)) return {};
  std::vector<Supplier> suppliers = compiled_suppliers(request);
  if (request.op.as<Product>()->program)
    suppliers.push_back(followed_by_epilogue({"", [&] { return plain_core(request); }}, request));
  std::vector<Kernel> kernels;
  for (const Supplier& supplier : suppliers) {
    const Candidates candidates = supplier.ask();
    for (int rank = 0; rank < candidates.count; ++rank) {
      if (std::optional<Kernel> kernel = candidates.at(rank)) kernels.push_back(*std::move(kernel));
    }
  }
  return kernels;
}

bool Products::is_first_for_a_library(const KernelRequest& asked) {
  const bool is_bare = is_among(asked.op, CublasOnly{});
  if (asked.options.plain || (!is_bare && !is_among(asked.op, AnyProduct{}))) return false;
  const std::string supplier = tuner_->remembered_supplier(is_bare ? asked : as_product(asked));
  if (supplier.starts_with("cuDNN")) return !has_asked_cudnn_.exchange(true);
  return supplier == "cuBLASLt" && !has_asked_cublas_.exchange(true);
}

std::optional<Kernel> Products::make(const KernelRequest& asked) const {
  if (asked.inputs[0].dtype == DType::f64) return std::nullopt;
  if (is_among(asked.op, CublasOnly{})) {
    const Supplier supplier{"cuBLASLt", [&] { return cublas_matmuls(cublas_, asked); }};
    return tuner_->choose(asked, {&supplier, 1});
  }
  const KernelRequest request = as_product(asked);
  const bool has_program = request.op.as<Product>()->program.has_value();
  std::vector<Supplier> suppliers = compiled_suppliers(request);
  if (is_depthwise(request) && !has_program && !suppliers.empty()) return suppliers[0].ask().at(0);
  if (!is_depthwise(request)) {
    std::vector<Supplier> others =
        precompiled_suppliers(has_program ? core_alone(request) : request);
    for (Supplier& other : others) {
      if (has_program) other = followed_by_epilogue(other, request);
    }
    suppliers.insert(favours_precompiled(request) ? suppliers.begin() : suppliers.end(),
                     others.begin(), others.end());
  }
  if (!suppliers.empty()) {
    if (std::optional<Kernel> kernel = tuner_->choose(request, suppliers)) return kernel;
  }
  const Candidates cores =
      is_depthwise(request) ? own_depthwise(core_alone(request)) : plain_core(request);
  return with_separate_epilogue(cores, request, *table_).at(0);
}

Supplier Products::followed_by_epilogue(Supplier cores, const KernelRequest& request) const {
  return {cores.name, [this, request, ask = std::move(cores.ask)] {
            return with_separate_epilogue(ask(), request, *table_);
          }};
}

std::vector<Supplier> Products::compiled_suppliers(const KernelRequest& request) const {
  if (!compiled_->are_available()) return {};
  using Ask = Candidates(const KernelRequest&, CompiledKernels&);
  const auto supplier = [&](const char* name, Ask* ask, const KernelRequest& asked) {
    return Supplier{name, [=, this] { return ask(asked, *compiled_); }};
  };
  const auto with_separate = [&](const char* name, Ask* ask) {
    return followed_by_epilogue(supplier(name, ask, core_alone(request)), request);
  };
  const Product& product = *request.op.as<Product>();
  const bool depthwise = is_depthwise(request);
  if (depthwise && !suits_sliding_rows(convolution_of(request))) return {};
  Ask* const narrow = depthwise ? sliding_rows : narrow_groups;
  const bool is_for_filters = product.core.as<Conv2dWeightGrad>() != nullptr;
  if (is_for_filters && patch_filter_grads(core_alone(request), *compiled_).count > 0)
    return {with_separate("own-patches", patch_filter_grads)};
  if (product.gives_sums) return {with_separate("own-grouped-apart", narrow)};
  std::vector<Supplier> found{supplier("own-grouped", narrow, request)};
  // Beside their filters, these kernels have few registers for a program.
  if (product.program) found.push_back(with_separate("own-grouped-apart", narrow));
  if (depthwise || found[0].ask().count > 0) return found;
  if (!is_for_filters) found.push_back(supplier("own-patches", patch_convolutions, request));
  if (found.back().ask().count > 0) return found;
  found.push_back(supplier("own-small", small_gemms, request));
  if (found.back().ask().count == 0 && !is_for_vendors_alone(request))
    found.push_back(supplier("own-gemm", implicit_gemms, request));
  return found;
}

std::vector<Supplier> Products::precompiled_suppliers(const KernelRequest& request) const {
  std::vector<Supplier> found = vendors(request);
  const auto add = [&](bool leads, const Supplier& supplier) {
    found.insert(leads ? found.begin() : found.end(), supplier);
  };
  if (const Prospect prospect = prospect_of(request); prospect != Prospect::none)
    add(prospect == Prospect::likely_fastest, {"own", [=] { return own_precompiled(request); }});

  if (is_small_in_float32(request))
    add(true, followed_by_epilogue(
                  {"own-float", [=] { return own_small_conv(core_alone(request)); }}, request));

  const std::optional<KernelRequest> matrices = as_matrix_product(request);
  if (!matrices) return found;
  add(false, followed_by_epilogue(
                 {"cuBLASLt", [=, this] { return cublas_matmuls(cublas_, *matrices); }}, request));
  const Prospect prospect = prospect_of(*matrices);
  if (prospect == Prospect::none) return found;
  const Supplier own{"own-matmul", [=] { return own_matmuls(*matrices); }};
  constexpr int64_t few_rows = 1024;
  add(prospect == Prospect::likely_fastest && matrices->outputs[0].dim(0) <= few_rows,
      request.op.as<Product>()->gives_moments ? followed_by_epilogue(own, request) : own);
  return found;
}

std::vector<Supplier> Products::vendors(const KernelRequest& request) const {
  const Product& product = *request.op.as<Product>();
  if (product.core.as<Matmul>()) {
    return {followed_by_epilogue(
        {"cuBLASLt", [=, this] { return cublas_matmuls(cublas_, request); }}, request)};
  }
  const auto cudnn = [&](const char* name, CudnnForm form) {
    return Supplier{name, [=, this] { return cudnn_convolutions(cudnn_, request, form); }};
  };
  std::vector<Supplier> found;
  // With an epilogue, cuDNN takes many groups one at a time.
  const int64_t groups = convolution_of(request).groups;
  if (product.has_narrow_bias(request.inputs[0].dtype) && groups <= few_groups)
    found.push_back(cudnn("cuDNN-with-epilogue", CudnnForm::with_epilogue));
  found.push_back(followed_by_epilogue(cudnn("cuDNN", CudnnForm::whole), request));
  if (groups > 1 && groups <= few_groups)
    found.push_back(followed_by_epilogue(cudnn("cuDNN-by-group", CudnnForm::by_group), request));
  return found;
}

Candidates Products::plain_core(const KernelRequest& request) const {
  KernelRequest plain = core_alone(request);
  plain.op = request.op.as<Product>()->core;
  plain.options = {.plain = true};
  return {1, [=, this](int) { return table_->make(plain, "CUDA"); }};
}

}  // namespace convoy::detail::cuda
