// The public functions of convoy/fit.hpp.
#include "convoy/fit.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "graph/tensor_data.hpp"
#include "train/agreement.hpp"
#include "train/loop.hpp"

namespace convoy {

using namespace detail;

namespace {

void check_arguments(const Dataset& data, const FitOptions& options) {
  if (!data.inputs.defined() || !data.targets.defined())
    fail<UsageError>("fit: the data set needs inputs and targets");
  const int64_t samples = data.inputs.dim(0);
  if (samples == 0 || data.targets.dim(0) != samples) {
    fail<ShapeError>("fit: inputs {} and targets {} must have the same samples, and at least one",
                     type_of(data.inputs), type_of(data.targets));
  }
  constexpr int64_t most_epochs = 1'000'000'000;
  if (options.batch < 1 || options.steps < 0 || options.epochs < 1 ||
      options.epochs > most_epochs) {
    fail<UsageError>("fit: the batch and the length of the run must be positive");
  }
  if (!(options.warmup >= 0 && options.warmup <= 1)) {
    fail<UsageError>("fit: the warm-up must be from 0 to 1, not {}", options.warmup);
  }
}

}  // namespace

Progress fit(nn::Module& module, const Dataset& data, const Loss& loss, const FitOptions& options) {
  const auto losses = [&](const Batch& batch) {
    const Tensor output = module(data.transform ? data.transform(batch.inputs) : batch.inputs);
    require_size_free(loss, output, batch.targets);
    return std::vector<NamedLoss>{{"loss", loss(output, batch.targets)}};
  };
  return abort_on_failure(options.compile.ranks, [&] {
    check_arguments(data, options);
    require_same_arguments(data, options);
    Sampler sampler(data.inputs.dim(0), options.batch);
    sampler.share_between(options.compile.ranks);
    return run_steps(module, *make_row_feed({data.inputs, data.targets}, sampler), {losses},
                     options);
  });
}

Tensor predict(nn::Module& module, const Dataset& data, int64_t batch) {
  if (batch < 1) fail<UsageError>("predict: the batch must be positive, not {}", batch);
  const auto forward =
      compile([&](const Tensor& x) { return module(data.transform ? data.transform(x) : x); });
  const int64_t samples = data.inputs.dim(0);
  Tensors outputs;
  for (int64_t first = 0; first < samples || outputs.empty(); first += batch) {
    outputs.push_back(
        forward(slice(data.inputs, 0, first, first + std::min(batch, samples - first))));
  }
  return concat(outputs, 0);
}

}  // namespace convoy
