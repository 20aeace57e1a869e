// Softmax of rows. Up to a warp of threads owns a row, and each holds its first pack in registers.
// A longer row's other packs are read again, from the cache.
#include <bit>

#include "cuda/pack.cuh"
#include "cuda/sums.cuh"
#include "kernels/softmax.hpp"

namespace convoy::detail::cuda {
namespace {

struct Rows {
  int64_t count;
  int length;
  int group_bits;
  bool logarithm;
};

/// One thread's part of a row. Threads beyond the tensor have none, but join in the sums.
template <int Width>
struct RowShare {
  int64_t first, end;
  int group;

  __device__ explicit RowShare(const Rows& rows) : group(1 << rows.group_bits) {
    const int64_t row = thread_in_grid() >> rows.group_bits;
    first = row * rows.length + (threadIdx.x & (group - 1)) * Width;
    end = row < rows.count ? (row + 1) * rows.length : 0;
  }

  /// Calls `visit(at, load(at))` for each pack.
  template <class Loaded, class Load, class Visit>
  __device__ void visit(const Loaded& held, const Load& load, const Visit& visit) const {
    if (first >= end) return;
    visit(first, held);
#pragma unroll 1
    for (int64_t at = first + group * Width; at < end; at += group * Width) visit(at, load(at));
  }
};

struct Largest {
  float value;
  __device__ friend Largest operator+(Largest a, Largest b) { return {fmaxf(a.value, b.value)}; }
};

template <class T, int Width>
__global__ void forward_kernel(const T* x, const Rows rows, T* y) {
  wait_for_operands();
  using Values = Pack<T, Width>;
  const RowShare<Width> share(rows);
  const auto load = [&](int64_t at) { return Values::load_or_zeros(x + at, at < share.end); };
  const Values held = load(share.first);

  float largest = -INFINITY;
  share.visit(held, load, [&](int64_t, const Values& values) {
    for (int k = 0; k < Width; ++k) largest = fmaxf(largest, values[k]);
  });
  largest = sum_over_lanes(Largest{largest}, share.group).value;
  float total = 0;
  share.visit(held, load, [&](int64_t, const Values& values) {
    for (int k = 0; k < Width; ++k) total += __expf(values[k] - largest);
  });
  total = sum_over_lanes(total, share.group);
  const float factor = rows.logarithm ? logf(total) : 1 / total;
  share.visit(held, load, [&](int64_t at, const Values& values) {
    Values::of([&](int k) {
      return rows.logarithm ? values[k] - largest - factor : __expf(values[k] - largest) * factor;
    }).store(y + at);
  });
}

template <class T, int Width>
__global__ void backward_kernel(const T* y, const T* dy, const Rows rows, T* dx) {
  wait_for_operands();
  using Values = Pack<T, Width>;
  using Both = std::array<Values, 2>;
  const RowShare<Width> share(rows);
  const auto load = [&](int64_t at) {
    return Both{Values::load_or_zeros(y + at, at < share.end),
                Values::load_or_zeros(dy + at, at < share.end)};
  };
  const auto derivative = [&](const Both& both, int k) {
    return SoftmaxDerivative<float>{rows.logarithm, both[0][k], both[1][k]};
  };
  const Both held = load(share.first);

  float total = 0;
  share.visit(held, load, [&](int64_t, const Both& both) {
    for (int k = 0; k < Width; ++k) total += derivative(both, k).term();
  });
  total = sum_over_lanes(total, share.group);
  share.visit(held, load, [&](int64_t at, const Both& both) {
    Values::of([&](int k) { return derivative(both, k).dx(total); }).store(dx + at);
  });
}

template <class Definition, class T, int Width>
void run(const Definition& op, const Call& call) {
  const int64_t length = SoftmaxRows::row_length(call.input_types[0]);
  const auto group = std::bit_ceil<uint64_t>(std::min<int64_t>(length / Width, warp_threads));
  const Rows rows{call.input_types[0].size() / length, static_cast<int>(length),
                  std::countr_zero(group), op.logarithm};
  const Grid grid = grid_over(rows.count * group);
  if constexpr (std::is_same_v<Definition, RowSoftmax>) {
    launch_kernel(forward_kernel<T, Width>, grid, call, call.input<T>(0), rows, call.output<T>());
  } else {
    launch_kernel(backward_kernel<T, Width>, grid, call, call.input<T>(0), call.input<T>(1), rows,
                  call.output<T>());
  }
}

template <class Definition>
std::optional<Kernel> make(const KernelRequest& request) {
  const int64_t length = SoftmaxRows::row_length(request.inputs[0]);
  std::optional<Kernel> kernel;
  if (length > std::numeric_limits<int>::max()) return kernel;
  visit_pack(request.inputs[0].dtype, length,
             [&]<class T, int Width>(std::type_identity<T>, Constant<Width>) {
               kernel = make_kernel<Definition>("packed", 0, request, run<Definition, T, Width>);
             });
  return kernel;
}

}  // namespace

void add_softmax_kernels(KernelTable& table) {
  table.add_fast(RowSoftmax::name, make<RowSoftmax>);
  table.add_fast(RowSoftmaxGrad::name, make<RowSoftmaxGrad>);
}

}  // namespace convoy::detail::cuda
