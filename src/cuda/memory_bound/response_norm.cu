// Response normalization. A thread owns a run of eight channels at one place, and also loads
// those on either side, which the cache has from its neighbours. The backward pass recomputes D.
#include "cuda/divisor.hpp"
#include "cuda/launch.cuh"
#include "cuda/pack.cuh"
#include "ops/response_norm.hpp"

namespace convoy::detail::cuda {
namespace {

constexpr int width = 8;

struct Coefficients {
  float kappa, alpha, beta;
};

/// A run with the channels around it, which are zero outside its partition. The compiler drops the
/// loads of those that a kernel does not use.
struct Surroundings {
  float values[3 * width];

  /// From -8 to 15.
  __device__ float operator[](int k) const { return values[k + width]; }

  template <int Reach>
  [[nodiscard]] __device__ float denominator(const Coefficients& of, int k) const {
    float squares = 0;
#pragma unroll
    for (int i = k - Reach; i <= k + Reach; ++i) squares += (*this)[i] * (*this)[i];
    return of.kappa + of.alpha * squares;
  }
};

/// Channels-last, in partitions of whole runs.
struct PackedRuns {
  static constexpr const char* name = "packed";
  int count;
  Divisor in_partition;

  PackedRuns(const TensorType& x, int64_t channels)
      : count(x.size() / width), in_partition(channels / width) {}

  template <class T>
  __device__ Surroundings load(const T* all, int run) const {
    using Run = Pack<T, width>;
    const int place = in_partition.divide(run).remainder;
    const T* own = all + int64_t{run} * width;
    const Run runs[] = {Run::load_or_zeros(own - width, place > 0), Run::load(own),
                        Run::load_or_zeros(own + width, place + 1 < in_partition.value)};
    Surroundings found;
#pragma unroll
    for (int k = 0; k < 3 * width; ++k) found.values[k] = runs[k / width][k % width];
    return found;
  }

  template <class T, class ValueAt>
  __device__ void store(T* all, int run, const ValueAt& value_at) const {
    Pack<T, width>::of(value_at).store(all + int64_t{run} * width);
  }
};

/// Element by element, so a partition's last run may be short. In [N, C, L], neighbouring threads
/// own neighbouring places of a row; channels-last is the same with rows of one.
struct StridedRuns {
  static constexpr const char* name = "strided";
  int count, channels;
  Divisor length, in_partition;

  StridedRuns(const TensorType& x, int64_t channels)
      : count(x.size() / channels * ceil_div(channels, width)),
        channels(channels),
        length(x.strides()[1]),
        in_partition(ceil_div(channels, width)) {}

  /// Calls `visit(k, index)` for the run's channels from `First` to `End` that exist.
  template <int First, int End, class Visit>
  __device__ void for_channels(int run, const Visit& visit) const {
    const Divisor::Result row = length.divide(run);
    const Divisor::Result partition = in_partition.divide(row.quotient);
    const int own = partition.remainder * width;
    const uint32_t start = (partition.quotient * channels + own) * length.value + row.remainder;
#pragma unroll
    for (int k = First; k < End; ++k) {
      if (own + k >= 0 && own + k < channels) visit(k, start + k * length.value);
    }
  }

  template <class T>
  __device__ Surroundings load(const T* all, int run) const {
    T stored[3 * width] = {};
    for_channels<-width, 2 * width>(run, [&](int k, uint32_t at) { stored[k + width] = all[at]; });
    // Converted afterwards, so that no load waits for the one before it.
    Surroundings found;
#pragma unroll
    for (int k = 0; k < 3 * width; ++k) found.values[k] = stored[k];
    return found;
  }

  template <class T, class ValueAt>
  __device__ void store(T* all, int run, const ValueAt& value_at) const {
    for_channels<0, width>(run, [&](int k, uint32_t at) { all[at] = convert<T>(value_at(k)); });
  }
};

template <class T, class Runs, int Reach>
__global__ void forward_kernel(const T* all_x, const Runs runs, const Coefficients of, T* y) {
  wait_for_operands();
  if (thread_in_grid() >= runs.count) return;
  const int run = thread_in_grid();
  const Surroundings x = runs.load(all_x, run);
  runs.store(y, run, [&](int k) { return x[k] * __powf(x.denominator<Reach>(of, k), -of.beta); });
}

/// kernels/response_norm.hpp has the formula.
template <class T, class Runs, int Reach>
__global__ void backward_kernel(const T* all_x, const T* all_dy, const Runs runs,
                                const Coefficients of, T* dx) {
  wait_for_operands();
  if (thread_in_grid() >= runs.count) return;
  const int run = thread_in_grid();
  const Surroundings x = runs.load(all_x, run);
  const Surroundings dy = runs.load(all_dy, run);
  float direct[width + 2 * Reach];
  float shared[width + 2 * Reach];
#pragma unroll
  for (int k = -Reach; k < width + Reach; ++k) {
    const float denominator = x.denominator<Reach>(of, k);
    const float scaled = dy[k] * __powf(denominator, -of.beta - 1);
    direct[k + Reach] = scaled * denominator;
    shared[k + Reach] = scaled * x[k];
  }
  runs.store(dx, run, [&](int k) {
    float sum = 0;
#pragma unroll
    for (int i = 0; i <= 2 * Reach; ++i) sum += shared[k + i];
    return direct[k + Reach] - 2 * of.alpha * of.beta * x[k] * sum;
  });
}

template <class Definition, class T, class Runs, int Reach>
void run(const Definition& op, const Call& call) {
  const TensorType& x = call.input_types[0];
  const Runs runs(x, x.dim(1) / op.partitions);
  const Coefficients of{static_cast<float>(op.kappa), static_cast<float>(op.alpha),
                        static_cast<float>(op.beta)};
  if constexpr (std::is_same_v<Definition, ResponseNorm>) {
    launch_kernel(forward_kernel<T, Runs, Reach>, grid_over(runs.count), call, call.input<T>(0),
                  runs, of, call.output<T>());
  } else {
    launch_kernel(backward_kernel<T, Runs, Reach>, grid_over(runs.count), call, call.input<T>(0),
                  call.input<T>(1), runs, of, call.output<T>());
  }
}

template <class Definition, class T, class Runs>
constexpr std::array by_reach{run<Definition, T, Runs, 1>, run<Definition, T, Runs, 2>,
                              run<Definition, T, Runs, 3>, run<Definition, T, Runs, 4>};

template <class Definition, class Runs>
Kernel make_for(const KernelRequest& request, int64_t reach) {
  const auto& runs = request.inputs[0].dtype == DType::f32 ? by_reach<Definition, float, Runs>
                                                           : by_reach<Definition, BFloat16, Runs>;
  return make_kernel<Definition>(Runs::name, 0, request, runs[reach - 1]);
}

template <class Definition>
std::optional<Kernel> make(const KernelRequest& request) {
  const ResponseWindow& op = *request.op.as<Definition>();
  const TensorType& x = request.inputs[0];
  const int64_t reach = op.size / 2;
  // Outside a partition D is kappa, whose power must be finite.
  if (x.dtype == DType::f64 || reach < 1 || 2 * reach > width || !(op.kappa >= 1e-6) ||
      x.size() >= Divisor::limit) {
    return std::nullopt;
  }
  const bool packs = x.strides()[1] == 1 && x.dim(1) / op.partitions % width == 0;
  return packs ? make_for<Definition, PackedRuns>(request, reach)
               : make_for<Definition, StridedRuns>(request, reach);
}

}  // namespace

void add_response_norm_kernels(KernelTable& table) {
  table.add_fast(ResponseNorm::name, make<ResponseNorm>);
  table.add_fast(ResponseNormGrad::name, make<ResponseNormGrad>);
}

}  // namespace convoy::detail::cuda
