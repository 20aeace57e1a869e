// A copy whose operand has another innermost axis than its result. A block owns a square of those
// two axes, and turns it over in shared memory, so that both its loads and its stores coalesce.
#include "cuda/elementwise.cuh"
#include "ops/convert.hpp"

namespace convoy::detail::cuda {
namespace {

constexpr int side = 64, rows_at_once = block_threads / side;

struct Transposition {
  /// The operand's innermost axis, with its stride in the result; and the other way round.
  int read_length, written_length;
  int64_t read_stride, written_stride;
  PixelGrid squares;
  /// Through the other axes, with the offsets in the operand and in the result.
  FastWalk<2> others;
};

template <class T>
__global__ void __launch_bounds__(block_threads)
    transpose_kernel(const __grid_constant__ Transposition work, const T* x, T* y) {
  __shared__ T square[side][side + 4 / sizeof(T)];
  const PixelGrid::Place place = work.squares.place(blockIdx.x);
  const auto offsets = work.others.offsets(place.n);
  const int read = place.i * side, written = place.j * side;
  const int lane = threadIdx.x % side, row = threadIdx.x / side;
  x += offsets[0] + read + lane + (written + row) * work.written_stride;
  y += offsets[1] + written + lane + (read + row) * work.read_stride;
  wait_for_operands();
  T values[side / rows_at_once] = {};
#pragma unroll
  for (int i = 0; i < side; i += rows_at_once) {
    if (read + lane < work.read_length && written + row + i < work.written_length)
      values[i / rows_at_once] = x[i * work.written_stride];
  }
#pragma unroll
  for (int i = 0; i < side; i += rows_at_once) square[row + i][lane] = values[i / rows_at_once];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < side; i += rows_at_once) {
    if (written + lane < work.written_length && read + row + i < work.read_length)
      y[i * work.read_stride] = square[lane][row + i];
  }
}

template <class T>
Kernel make_transpose(const Transposition& work) {
  const int64_t blocks = work.others.size * work.squares.height.value * work.squares.width.value;
  return {"transposed", 0, [=](const Launch& launch) {
            launch_kernel(transpose_kernel<T>, {dim3(blocks)}, launch, work,
                          static_cast<const T*>(launch.inputs[0]),
                          static_cast<T*>(launch.outputs[0]));
          }};
}

std::optional<Kernel> make_copy(const KernelRequest& request) {
  // Along a shorter axis, most of a square would be idle.
  constexpr int64_t shortest = 16;
  const TensorType &x = request.inputs[0], &y = request.outputs[0];
  if (x.dtype != y.dtype || (x.dtype != DType::f32 && x.dtype != DType::bf16) ||
      x.size() >= Divisor::limit)
    return std::nullopt;
  const Walk<2> walk = walk_stored(x.shape, x.strides(), y.strides());
  Walk<2> others;
  int read = 0;
  for (int axis = 1; axis < walk.rank; ++axis) {
    if (read == 0 && walk.strides[axis][0] == 1) {
      read = axis;
    } else {
      others.enclose(walk.extents[axis], walk.strides[axis]);
    }
  }
  if (read == 0 || std::min(walk.extents[0], walk.extents[read]) < shortest) return std::nullopt;
  const Transposition work{static_cast<int>(walk.extents[read]),
                           static_cast<int>(walk.extents[0]),
                           walk.strides[read][1],
                           walk.strides[0][0],
                           {ceil_div(walk.extents[read], side), ceil_div(walk.extents[0], side)},
                           FastWalk(others)};
  return x.dtype == DType::f32 ? make_transpose<uint32_t>(work) : make_transpose<uint16_t>(work);
}

}  // namespace

void add_transpose_kernel(KernelTable& table) { table.add_fast(Convert::name, make_copy); }

}  // namespace convoy::detail::cuda
