// Resizing and its gradient, as products with a sparse matrix that is worked out with the plan.
#include <numeric>

#include "cuda/loops.cuh"
#include "ops/resample.hpp"

namespace convoy::detail::cuda {
namespace {

struct Tap {
  int source;
  float weight;
};

/// The taps of each coordinate of the result, on the device.
class TapTable {
 public:
  TapTable(const std::vector<std::vector<Tap>>& lists, Backend& backend) {
    std::vector<int> starts{0};
    std::vector<Tap> taps;
    for (const std::vector<Tap>& list : lists) {
      taps.insert(taps.end(), list.begin(), list.end());
      starts.push_back(taps.size());
    }
    starts_ = uploaded(starts, backend);
    taps_ = uploaded(taps, backend);
  }

  [[nodiscard]] const int* starts() const { return static_cast<int*>(starts_.get()); }
  [[nodiscard]] const Tap* taps() const { return static_cast<Tap*>(taps_.get()); }

 private:
  template <class T>
  static std::shared_ptr<void> uploaded(const std::vector<T>& values, Backend& backend) {
    std::shared_ptr<void> memory = backend.allocate(values.size() * sizeof(T));
    backend.upload(memory.get(), values.data(), values.size() * sizeof(T));
    return memory;
  }

  std::shared_ptr<void> starts_, taps_;
};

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
  constexpr bool is_gradient = std::is_same_v<Definition, ResampleGrad>;
  constexpr int64_t longest = 1 << 16;
  const Resampling& op = *request.op.as<Definition>();
  const DType dtype = request.inputs[0].dtype;
  const int64_t read = request.inputs[0].dim(2 + op.axis);
  const int64_t written = request.outputs[0].dim(2 + op.axis);
  if (dtype == DType::f64 || std::max(read, written) > longest) return std::nullopt;

  const int64_t targets = is_gradient ? read : written;
  const ResampleWeights weights(op, is_gradient ? written : read, targets);
  std::vector<std::vector<Tap>> lists(written);
  for (int target = 0; target < targets; ++target) {
    weights.for_each_tap(target, [&](int64_t source, double weight) {
      lists[is_gradient ? source : target].push_back(
          {is_gradient ? target : static_cast<int>(source), static_cast<float>(weight)});
    });
  }
  const auto run = [table = TapTable(lists, backend), dtype](const Resampling& op,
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
