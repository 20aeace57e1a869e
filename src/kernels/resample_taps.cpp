#include "kernels/resample_taps.hpp"

#include "kernels/pooling.hpp"
#include "ops/resample.hpp"
#include "ops/spatial.hpp"

namespace convoy::detail {
namespace {

/// `make_taps(sources, targets)` gives a function that calls `visit(source, weight)` for each tap
/// of a target of the forward pass.
template <class MakeTaps>
std::optional<TapLists> tabulate(const KernelRequest& request, int axis, bool is_gradient,
                                 const MakeTaps& make_taps) {
  const int64_t read = request.inputs[0].dim(2 + axis);
  const int64_t written = request.outputs[0].dim(2 + axis);
  if (std::max(read, written) > TapLists::longest) return std::nullopt;
  const int64_t targets = is_gradient ? read : written;
  const auto for_each_tap = make_taps(is_gradient ? written : read, targets);
  std::vector<std::vector<Tap>> lists(written);
  for (int target = 0; target < targets; ++target) {
    for_each_tap(target, [&](int64_t source, double weight) {
      lists[is_gradient ? source : target].push_back(
          {is_gradient ? target : static_cast<int>(source), static_cast<float>(weight)});
    });
  }
  TapLists joined{{0}, {}};
  for (const std::vector<Tap>& list : lists) {
    joined.taps.insert(joined.taps.end(), list.begin(), list.end());
    joined.starts.push_back(static_cast<int>(joined.taps.size()));
  }
  return joined;
}

}  // namespace

std::optional<TapLists> TapLists::of(const KernelRequest& request) {
  const Resampling& op = *resampling_of(request.op);
  const auto make_taps = [&](int64_t sources, int64_t targets) {
    return [weights = ResampleWeights(op, sources, targets)](int target, const auto& visit) {
      weights.for_each_tap(target, visit);
    };
  };
  return tabulate(request, static_cast<int>(op.axis), request.op.as<ResampleGrad>() != nullptr,
                  make_taps);
}

std::optional<TapLists> TapLists::of_pooling(const KernelRequest& request, int axis) {
  const auto* forward = request.op.as<AvgPool>();
  const auto* gradient = request.op.as<AvgPoolGrad>();
  const Pooling& op = forward ? static_cast<const Pooling&>(*forward) : *gradient;
  const bool count_padding = forward ? forward->count_padding : gradient->count_padding;
  const auto make_taps = [&](int64_t sources, int64_t) {
    return [&, sources](int target, const auto& visit) {
      const auto count =
          static_cast<double>(averaged_length(op, count_padding, axis, target, sources));
      const Range inside = covered(op, axis, target, sources);
      for (int64_t source = inside.begin; source < inside.end; ++source) visit(source, 1 / count);
    };
  };
  return tabulate(request, axis, gradient != nullptr, make_taps);
}

std::optional<TapLists> TapLists::of_padding(const KernelRequest& request, int axis) {
  const PadRule& op = *request.op.as<PadGrad>();
  return tabulate(request, axis, true, [&](int64_t sources, int64_t) {
    return [&, sources](int target, const auto& visit) {
      if (const int64_t source = op.source(axis, target, sources); source >= 0) visit(source, 1);
    };
  });
}

std::optional<TapLists> TapLists::of_blur(const KernelRequest& request, int axis) {
  return tabulate(request, axis, false, [](int64_t sources, int64_t) {
    return [sources](int target, const auto& visit) {
      for (const int step : {-1, 0, 1})
        visit((target + step + sources) % sources, step == 0 ? 0.5 : 0.25);
    };
  });
}

}  // namespace convoy::detail
