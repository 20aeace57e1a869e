// Matrix products by cuBLASLt. Its matrices are column-major, so it is asked for y^T = b^T a^T.
#include <cublasLt.h>

#include <mutex>
#include <numeric>

#include "base/errors.hpp"
#include "cuda/products/suppliers.hpp"
#include "cuda/runtime.hpp"

namespace convoy::detail::cuda {

static void check(cublasStatus_t status, const char* doing) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    fail("cuBLAS failed while {}: {}", doing, cublasLtGetStatusString(status));
  }
}

/// Its handle is made on first use. Threads may share it.
class Cublas {
 public:
  cublasLtHandle_t get() {
    std::call_once(once_, [this] {
      cublasLtHandle_t handle = nullptr;
      check(cublasLtCreate(&handle), "starting");
      handle_.reset(handle);
    });
    return handle_.get();
  }

 private:
  std::once_flag once_;
  Owned<cublasLtHandle_t, cublasLtDestroy> handle_;
};

namespace {

using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

/// Of a matrix, or of a stack of them.
Layout transposed_layout(const TensorType& type) {
  const TensorType matrix = last_matrix(type);
  cublasLtMatrixLayout_t layout = nullptr;
  check(cublasLtMatrixLayoutCreate(&layout, type.dtype == DType::bf16 ? CUDA_R_16BF : CUDA_R_32F,
                                   matrix.dim(1), matrix.dim(0), matrix.dim(1)),
        "describing a matrix");
  Layout owner(layout);
  const auto set = [&](cublasLtMatrixLayoutAttribute_t name, auto value) {
    check(cublasLtMatrixLayoutSetAttribute(layout, name, &value, sizeof(value)),
          "describing a matrix");
  };
  if (type.rank() == 3) {
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(type.dim(0)));
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.size());
  }
  return owner;
}

class CublasProduct {
 public:
  CublasProduct(cublasLtHandle_t handle, const KernelRequest& request)
      : handle_(handle),
        a_(transposed_layout(request.inputs[0])),
        b_(transposed_layout(request.inputs[1])),
        y_(transposed_layout(request.outputs[0])) {
    cublasLtMatmulDesc_t operation = nullptr;
    // This compute type never means TF32.
    check(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F),
          "describing a product");
    operation_.reset(operation);
    const Matmul* stacked = request.op.as<StackedMatmul>();
    const Matmul* bare = stacked ? stacked : request.op.as<WideMatmul>();
    const Matmul& op = bare ? *bare : *request.op.as<Product>()->core.as<Matmul>();
    for (const TensorType& type : {request.inputs[0], request.inputs[1], request.outputs[0]})
      alignment_ = stacked ? std::gcd(alignment_, last_matrix(type).bytes()) : alignment_;
    set_transposed(CUBLASLT_MATMUL_DESC_TRANSA, op.transpose_b);
    set_transposed(CUBLASLT_MATMUL_DESC_TRANSB, op.transpose_a);
  }

  [[nodiscard]] std::vector<cublasLtMatmulHeuristicResult_t> ranked_algorithms() const {
    cublasLtMatmulPreference_t preference = nullptr;
    check(cublasLtMatmulPreferenceCreate(&preference), "choosing an algorithm");
    const Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> owner(preference);
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
      check(cublasLtMatmulPreferenceSetAttribute(preference, name, &value, sizeof(value)),
            "choosing an algorithm");
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{16} << 20);
    // Split sums meet in float32 and in a fixed order.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
           uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    for (const auto name :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
      prefer(name, static_cast<uint32_t>(alignment_));
    }
    std::vector<cublasLtMatmulHeuristicResult_t> results(8);
    int count = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle_, operation_.get(), b_.get(), a_.get(), y_.get(), y_.get(), preference,
        static_cast<int>(results.size()), results.data(), &count);
    results.resize(status == CUBLAS_STATUS_SUCCESS ? count : 0);
    return results;
  }

  void run(const cublasLtMatmulHeuristicResult_t& algorithm, const Launch& launch) const {
    const float alpha = 1;
    const float beta = 0;
    check(cublasLtMatmul(handle_, operation_.get(), &alpha, launch.inputs[1], b_.get(),
                         launch.inputs[0], a_.get(), &beta, launch.outputs[0], y_.get(),
                         launch.outputs[0], y_.get(), &algorithm.algo, launch.workspace,
                         algorithm.workspaceSize, stream_of(launch)),
          "multiplying");
  }

 private:
  void set_transposed(cublasLtMatmulDescAttributes_t operand, bool transposed) {
    const cublasOperation_t value = transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    check(cublasLtMatmulDescSetAttribute(operation_.get(), operand, &value, sizeof(value)),
          "describing a product");
  }

  cublasLtHandle_t handle_;
  Layout a_, b_, y_;
  /// Of every matrix, in bytes.
  int64_t alignment_ = 16;
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation_;
};

}  // namespace

std::shared_ptr<Cublas> make_cublas() { return std::make_shared<Cublas>(); }

Candidates cublas_matmuls(const std::shared_ptr<Cublas>& cublas, const KernelRequest& request) {
  const auto product = std::make_shared<const CublasProduct>(cublas->get(), request);
  const auto algorithms = product->ranked_algorithms();
  const auto at = [=](int rank) {
    const cublasLtMatmulHeuristicResult_t& algorithm = algorithms[rank];
    return Kernel{fmt::format("cuBLASLt, ranked {}", rank + 1),
                  static_cast<int64_t>(algorithm.workspaceSize),
                  [product, algorithm](const Launch& launch) { product->run(algorithm, launch); }};
  };
  return {static_cast<int>(algorithms.size()), at, cublasLtGetVersion()};
}

}  // namespace convoy::detail::cuda
