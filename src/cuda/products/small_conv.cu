// The forward pass of a small convolution in float32, which is bound by latency. A block owns 32
// pixels of 32 filters, and its four teams of 64 threads share out the depth. A thread has four
// pixels of four filters, eight apart.
#include "cuda/divisor.hpp"
#include "cuda/launch.cuh"
#include "cuda/pack.cuh"
#include "cuda/products/suppliers.hpp"
#include "kernels/table.hpp"

namespace convoy::detail::cuda {
namespace {

constexpr int square_side = 32, teams = 4;
/// The depth that is in shared memory at once. Lines start in different banks.
constexpr int stage_depth = 128, stage_pitch = stage_depth + 4;

struct SmallConv {
  int pixels, filters, depth, height, width;
  PixelGrid grid;
  Divisor channels, taps_across;
  int stride[2], padding[2], dilation[2];
};

using Four = Pack<float, 4>;
/// A lane copies four neighbouring depths of so many pixels, and of as many filters.
constexpr int lines_of_a_lane = square_side * warp_threads / block_threads;

/// `Piece` neighbouring depths load together.
template <int Piece>
class StageCopier {
 public:
  __device__ StageCopier(const SmallConv& conv, const float* x, const float* w)
      : conv_(conv), x_(x), w_(w) {
#pragma unroll
    for (int i = 0; i < lines_of_a_lane; ++i)
      places_[i] = conv.grid.place(min(blockIdx.x * square_side + line(i), conv.pixels - 1));
  }

  __device__ void load(int first) {
#pragma unroll
    for (int k = 0; k < 4; k += Piece) {
      const int at = first + threadIdx.x % warp_threads * 4 + k;
      const Divisor::Result channel = conv_.channels.divide(at);
      const Divisor::Result tap = conv_.taps_across.divide(channel.quotient);
#pragma unroll
      for (int i = 0; i < lines_of_a_lane; ++i) {
        const int row =
            places_[i].i * conv_.stride[0] - conv_.padding[0] + tap.quotient * conv_.dilation[0];
        const int column =
            places_[i].j * conv_.stride[1] - conv_.padding[1] + tap.remainder * conv_.dilation[1];
        const bool is_inside =
            row >= 0 && row < conv_.height && column >= 0 && column < conv_.width;
        const int pixel = (places_[i].n * conv_.height + row) * conv_.width + column;
        const int filter = blockIdx.y * square_side + line(i);
        pixels_[i][k / Piece] = Pack<float, Piece>::load_or_zeros(
            x_ + pixel * conv_.channels.value + channel.remainder, at < conv_.depth && is_inside);
        filters_[i][k / Piece] = Pack<float, Piece>::load_or_zeros(
            w_ + filter * conv_.depth + at, at < conv_.depth && filter < conv_.filters);
      }
    }
  }

  __device__ void store(float (*lines)[stage_pitch]) const {
    const int at = threadIdx.x % warp_threads * 4;
#pragma unroll
    for (int i = 0; i < lines_of_a_lane; ++i) {
      Four::of([&](int k) { return pixels_[i][k / Piece][k % Piece]; }).store(&lines[line(i)][at]);
      Four::of([&](int k) {
        return filters_[i][k / Piece][k % Piece];
      }).store(&lines[square_side + line(i)][at]);
    }
  }

 private:
  __device__ static int line(int i) { return threadIdx.x / warp_threads * lines_of_a_lane + i; }

  const SmallConv& conv_;
  const float *x_, *w_;
  PixelGrid::Place places_[lines_of_a_lane];
  Pack<float, Piece> pixels_[lines_of_a_lane][4 / Piece], filters_[lines_of_a_lane][4 / Piece];
};

template <int Piece>
__global__ void __launch_bounds__(block_threads, 2)
    small_conv_kernel(const __grid_constant__ SmallConv conv, const float* x, const float* w,
                      float* y) {
  __shared__ __align__(16) float lines[2 * square_side][stage_pitch];
  StageCopier<Piece> copier(conv, x, w);
  wait_for_operands();
  copier.load(0);
  const int team = threadIdx.x / 64, pixel = threadIdx.x % 64 / 8, filter = threadIdx.x % 8;
  float sums[4][4] = {};
  for (int first = 0; first < conv.depth; first += stage_depth) {
    copier.store(lines);
    __syncthreads();
    if (first + stage_depth < conv.depth) copier.load(first + stage_depth);
    const int end = min(conv.depth - first, stage_depth);
#pragma unroll 2
    for (int at = 4 * team; at < end; at += 4 * teams) {
      Four a[4], b[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        a[i] = Four::load(&lines[pixel + 8 * i][at]);
        b[i] = Four::load(&lines[square_side + filter + 8 * i][at]);
      }
#pragma unroll
      for (int n = 0; n < 64; ++n)
        sums[n / 4 % 4][n % 4] += a[n / 4 % 4][n / 16] * b[n % 4][n / 16];
    }
    __syncthreads();
  }

  constexpr int sums_pitch = square_side + 8;
  auto* of_teams = reinterpret_cast<float(*)[square_side][sums_pitch]>(lines);
#pragma unroll
  for (int n = 0; n < 16; ++n)
    of_teams[team][pixel + n / 4 * 8][filter + n % 4 * 8] = sums[n / 4][n % 4];
  __syncthreads();
  const int column = threadIdx.x % square_side, target = blockIdx.y * square_side + column;
  for (int row = threadIdx.x / square_side; row < square_side; row += block_threads / square_side) {
    float total = 0;
#pragma unroll
    for (int other = 0; other < teams; ++other) total += of_teams[other][row][column];
    const int place = blockIdx.x * square_side + row;
    if (place < conv.pixels && target < conv.filters) y[place * conv.filters + target] = total;
  }
}

}  // namespace

bool suits_small_conv(const ConvProblem& conv) {
  constexpr int64_t most_multiplications = 1 << 29;
  const int64_t filters = round_up(conv.y.dim(1), square_side);
  return conv.pass == ConvProblem::Pass::forward && conv.x.dtype == DType::f32 &&
         conv.groups == 1 && conv.x.size() < INT32_MAX / 2 &&
         conv.x.dim(2) + conv.window.padding[0] < INT16_MAX &&
         conv.x.dim(3) + conv.window.padding[1] < INT16_MAX &&
         filters / square_side <= UINT16_MAX &&
         conv.y.size() / conv.y.dim(1) * filters *
                 std::max<int64_t>(conv.w.size() / conv.w.dim(0), 64) <=
             most_multiplications;
}

Candidates own_small_conv(const KernelRequest& request) {
  const ConvProblem problem = *as_convolution(request);
  const Window& window = problem.window;
  const auto narrow = [](int64_t value) { return static_cast<int>(value); };
  const SmallConv conv{narrow(problem.y.size() / problem.y.dim(1)),
                       narrow(problem.y.dim(1)),
                       narrow(problem.w.size() / problem.w.dim(0)),
                       narrow(problem.x.dim(2)),
                       narrow(problem.x.dim(3)),
                       {problem.y.dim(2), problem.y.dim(3)},
                       Divisor(problem.x.dim(1)),
                       Divisor(problem.w.dim(3)),
                       {narrow(window.stride[0]), narrow(window.stride[1])},
                       {narrow(window.padding[0]), narrow(window.padding[1])},
                       {narrow(window.dilation[0]), narrow(window.dilation[1])}};
  const Grid grid{dim3(ceil_div(conv.pixels, square_side), ceil_div(conv.filters, square_side)),
                  dim3(block_threads)};
  const auto kernel = problem.x.dim(1) % 4 == 0 ? small_conv_kernel<4> : small_conv_kernel<1>;
  const auto run = [=](const Product&, const Call& call) {
    launch_kernel(kernel, grid, call, conv, call.input<float>(0), call.input<float>(1),
                  call.output<float>());
  };
  return {1, [=](int) { return make_kernel<Product>("own, float32", 0, request, run); },
          own_version};
}

}  // namespace convoy::detail::cuda
