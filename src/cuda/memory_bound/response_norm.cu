// Response normalization. A thread owns eight channels of one pixel, and also loads the eight on
// either side, which the cache has from its neighbours. The backward pass recomputes D.
#include "cuda/divisor.hpp"
#include "cuda/launch.cuh"
#include "cuda/pack.cuh"
#include "ops/response_norm.hpp"

namespace convoy::detail::cuda {
namespace {

constexpr int width = 8;

struct Partitions {
  int packs;
  Divisor packs_in_each;
  float kappa, alpha, beta;
};

/// A thread's channels with those around them, which are zero outside its partition.
template <class T>
class Surroundings {
 public:
  __device__ Surroundings(const T* all, const Partitions& partitions, int pack) {
    const int place = partitions.packs_in_each.divide(pack).remainder;
    const T* own = all + int64_t{pack} * width;
    packs_[0] = Pack<T, width>::load_or_zeros(own - width, place > 0);
    packs_[1] = Pack<T, width>::load(own);
    packs_[2] =
        Pack<T, width>::load_or_zeros(own + width, place + 1 < partitions.packs_in_each.value);
  }

  /// From -8 to 15.
  __device__ float operator[](int k) const {
    return packs_[(k + width) / width][(k + width) % width];
  }

  template <int Reach>
  [[nodiscard]] __device__ float denominator(const Partitions& partitions, int k) const {
    float squares = 0;
#pragma unroll
    for (int i = k - Reach; i <= k + Reach; ++i) squares += (*this)[i] * (*this)[i];
    return partitions.kappa + partitions.alpha * squares;
  }

 private:
  Pack<T, width> packs_[3];
};

template <class T, int Reach>
__global__ void forward_kernel(const T* all_x, const Partitions partitions, T* y) {
  wait_for_operands();
  const int pack = thread_in_grid();
  if (pack >= partitions.packs) return;
  const Surroundings<T> x(all_x, partitions, pack);
  Pack<T, width>::of([&](int k) {
    return x[k] * __powf(x.template denominator<Reach>(partitions, k), -partitions.beta);
  }).store(y + int64_t{pack} * width);
}

/// dx[c] = dy[c] D[c]^-beta - 2 alpha beta x[c] sum(dy[k] x[k] D[k]^(-beta - 1))
template <class T, int Reach>
__global__ void backward_kernel(const T* all_x, const T* all_dy, const Partitions partitions,
                                T* dx) {
  wait_for_operands();
  const int pack = thread_in_grid();
  if (pack >= partitions.packs) return;
  const Surroundings<T> x(all_x, partitions, pack);
  const Surroundings<T> dy(all_dy, partitions, pack);
  float direct[width + 2 * Reach];
  float shared[width + 2 * Reach];
#pragma unroll
  for (int k = -Reach; k < width + Reach; ++k) {
    const float denominator = x.template denominator<Reach>(partitions, k);
    const float scaled = dy[k] * __powf(denominator, -partitions.beta - 1);
    direct[k + Reach] = scaled * denominator;
    shared[k + Reach] = scaled * x[k];
  }
  Pack<T, width>::of([&](int k) {
    float sum = 0;
#pragma unroll
    for (int i = 0; i <= 2 * Reach; ++i) sum += shared[k + i];
    return direct[k + Reach] - 2 * partitions.alpha * partitions.beta * x[k] * sum;
  }).store(dx + int64_t{pack} * width);
}

template <class Definition, class T, int Reach>
void run(const Definition& op, const Call& call) {
  const TensorType& x = call.input_types[0];
  const Partitions partitions{
      static_cast<int>(x.size() / width), Divisor(x.dim(1) / op.partitions / width),
      static_cast<float>(op.kappa), static_cast<float>(op.alpha), static_cast<float>(op.beta)};
  if constexpr (std::is_same_v<Definition, ResponseNorm>) {
    launch_kernel(forward_kernel<T, Reach>, grid_over(partitions.packs), call, call.input<T>(0),
                  partitions, call.output<T>());
  } else {
    launch_kernel(backward_kernel<T, Reach>, grid_over(partitions.packs), call, call.input<T>(0),
                  call.input<T>(1), partitions, call.output<T>());
  }
}

template <class Definition, class T>
constexpr std::array by_reach{run<Definition, T, 1>, run<Definition, T, 2>, run<Definition, T, 3>,
                              run<Definition, T, 4>};

template <class Definition>
std::optional<Kernel> make(const KernelRequest& request) {
  const ResponseWindow& op = *request.op.as<Definition>();
  const TensorType& x = request.inputs[0];
  const int64_t reach = op.size / 2;
  // Outside a partition D is kappa, whose power must be finite.
  if (x.dtype == DType::f64 || x.dim(1) / op.partitions % width != 0 || reach < 1 ||
      2 * reach > width || !(op.kappa >= 1e-6) || x.size() >= Divisor::limit) {
    return std::nullopt;
  }
  const auto& runs =
      x.dtype == DType::f32 ? by_reach<Definition, float> : by_reach<Definition, BFloat16>;
  return make_kernel<Definition>("packed", 0, request, runs[reach - 1]);
}

}  // namespace

void add_response_norm_kernels(KernelTable& table) {
  table.add_fast(ResponseNorm::name, make<ResponseNorm>);
  table.add_fast(ResponseNormGrad::name, make<ResponseNormGrad>);
}

}  // namespace convoy::detail::cuda
