#include "kernels/resample_taps.hpp"

#include "ops/resample.hpp"

namespace convoy::detail {

std::optional<TapLists> TapLists::of(const KernelRequest& request) {
  constexpr int64_t longest = 1 << 16;
  const Resampling* gradient = request.op.as<ResampleGrad>();
  const Resampling& op = gradient ? *gradient : *request.op.as<Resample>();
  const int64_t read = request.inputs[0].dim(2 + op.axis);
  const int64_t written = request.outputs[0].dim(2 + op.axis);
  if (std::max(read, written) > longest) return std::nullopt;

  const int64_t targets = gradient ? read : written;
  const ResampleWeights weights(op, gradient ? written : read, targets);
  std::vector<std::vector<Tap>> lists(written);
  for (int target = 0; target < targets; ++target) {
    weights.for_each_tap(target, [&](int64_t source, double weight) {
      lists[gradient ? source : target].push_back(
          {gradient ? target : static_cast<int>(source), static_cast<float>(weight)});
    });
  }
  TapLists joined{{0}, {}};
  for (const std::vector<Tap>& list : lists) {
    joined.taps.insert(joined.taps.end(), list.begin(), list.end());
    joined.starts.push_back(static_cast<int>(joined.taps.size()));
  }
  return joined;
}

}  // namespace convoy::detail
