// Resizing along one axis and its gradient, from a table of taps.
#include "cuda/loops.cuh"
#include "cuda/memory_bound/tap_table.hpp"
#include "ops/resample.hpp"

namespace convoy::detail::cuda {
namespace {

template <class T>
struct MixTaps {
  Planes<const T> x;
  bool along_rows;
  const int* starts;
  const Tap* taps;

  template <int Width>
  __device__ auto operator()(const ChannelRun<Width>& at) const {
    const int64_t place = along_rows ? at.i : at.j;
    auto sum = x.zeros(at);
#pragma unroll 4
    for (int k = starts[place]; k < starts[place + 1]; ++k) {
      const Tap tap = taps[k];
      sum.add(x(at, along_rows ? tap.source : at.i, along_rows ? at.j : tap.source), tap.weight);
    }
    return sum;
  }
};

template <class Definition>
std::optional<Kernel> make(const KernelRequest& request, Backend& backend) {
  const DType dtype = request.inputs[0].dtype;
  const std::optional<TapLists> lists = dtype == DType::f64 ? std::nullopt : TapLists::of(request);
  if (!lists) return std::nullopt;
  const auto run = [table = TapTable(*lists, backend), dtype](const Resampling& op,
                                                              const Call& call) {
    const auto mix = [&]<class T>(std::type_identity<T>) {
      CudaLoops::fill(
          call, call.output_planes<T>(),
          MixTaps<T>{call.input_planes<T>(0), op.axis == 0, table.starts(), table.taps()});
    };
    dtype == DType::f32 ? mix(std::type_identity<float>{}) : mix(std::type_identity<BFloat16>{});
  };
  return make_kernel<Definition>("tabled", 0, request, run);
}

}  // namespace

void add_resample_kernels(KernelTable& table, Backend& backend) {
  table.add_fast(Resample::name,
                 [&](const KernelRequest& request) { return make<Resample>(request, backend); });
  table.add_fast(ResampleGrad::name, [&](const KernelRequest& request) {
    return make<ResampleGrad>(request, backend);
  });
}

}  // namespace convoy::detail::cuda
