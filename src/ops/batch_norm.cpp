#include "ops/batch_norm.hpp"

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/checks.hpp"
#include "ops/collective.hpp"
#include "ops/operands.hpp"

namespace convoy {
namespace detail {

TensorType BatchNorm::infer(TypeSpan operands) const {
  constexpr std::array roles{"the weight", "the bias", "the running mean", "the running variance"};
  require_operand_count(operands.size(), roles.size() + 1);
  const TensorType& x = operands[0];
  for (size_t i = 0; i < roles.size(); ++i) {
    require_type(operands[i + 1], per_channel_type(x), roles[i], x);
  }
  if (!(epsilon >= 0 && momentum >= 0 && momentum <= 1)) {
    fail<ShapeError>("epsilon must not be negative and momentum must be from 0 to 1, not {} and {}",
                     epsilon, momentum);
  }
  return x;
}

Tensor BatchNorm::expand(bool training, const Tensors& operands) const {
  const Tensor& x = operands[0];
  const Tensor& running_mean = operands[3];
  const Tensor& running_var = operands[4];
  if (!training) {
    const Tensor statistics = apply_op(FixedStatistics{epsilon}, running_mean, running_var);
    return apply_op(BatchNormApply{}, x, statistics, operands[1], operands[2]);
  }
  Trace* trace = Trace::current();
  const bool synchronized = trace && trace->is_split(x) && !trace->has_local_batch_norm();
  if (!synchronized && pixels_of(type_of(x)) < 2) {
    fail<ShapeError>("{}: training needs more than one value for each channel, and has {}",
                     label_of(name, LayerScope::current()), type_of(x));
  }
  Tensor moments = apply_op(ChannelMoments{}, x);
  if (synchronized) {
    const RankMoments own{trace->ranks().rank(), trace->ranks().size()};
    moments = sum_over_ranks({apply_op(own, moments)}).front();
  }
  const Tensors merged =
      apply_all(MergeMoments{epsilon, momentum}, {moments, running_mean, running_var});
  running_mean.assign(merged[1]);
  running_var.assign(merged[2]);
  return apply_op(BatchNormApply{synchronized}, x, merged[0], operands[1], operands[2]);
}

TensorType ChannelMoments::infer(const TensorType& x) const {
  // Enough parts to fill a GPU. They follow from the shape alone, so the result does not depend
  // on the number of threads.
  constexpr int64_t elements_in_part = 8192;
  const int64_t channels = per_channel_type(x).size();
  const int64_t most_parts = std::min<int64_t>(512, 65536 / std::max<int64_t>(channels, 1));
  const int64_t parts = std::min({x.size() / elements_in_part, pixels_of(x), most_parts});
  return {DType::f64, {std::max<int64_t>(parts, 1), channels, 3}};
}

Types MergeMoments::infer(const TensorType& moments, const TensorType& mean,
                          const TensorType& variance) const {
  return {{mean.dtype, {moments.dim(1), 3}}, mean, variance};
}

TensorType FixedStatistics::infer(const TensorType& mean, const TensorType& variance) const {
  return {common_dtype(mean, variance), {mean.size(), 3}};
}

void BatchNormApply::gradient(Backward& back) const {
  const Tensors& operands = back.inputs();
  const Tensor& x = operands[0];
  const Tensor& statistics = operands[1];
  const Tensor& weight = operands[2];
  const Tensor& bias = operands[3];
  const Tensors sums = apply_all(BatchNormSums{}, {x, back.dy(), statistics});
  if (back.wants(bias)) back.add(bias, sums[0]);
  if (back.wants(weight)) back.add(weight, sums[1]);
  if (!back.wants(x)) return;
  // The weight and the bias got this rank's terms alone: their gradients are summed with all
  // others.
  const Tensors all = synchronized ? sum_over_ranks(sums) : sums;
  back.add(x, apply_op(BatchNormInputGrad{}, x, back.dy(), statistics, weight, all[0], all[1]));
}

Types BatchNormSums::infer(TypeSpan operands) const {
  const TensorType sums = per_channel_type(operands[0]);
  return {sums, sums};
}

}  // namespace detail

using namespace detail;

Tensor batch_norm(const Tensor& x, const Tensor& weight, const Tensor& bias,
                  const Tensor& running_mean, const Tensor& running_var, bool training,
                  const BatchNormOptions& options) {
  if (x.rank() == 3) {
    const Tensor row = reshape(x, {0, 0, 1, -1});
    return reshape(batch_norm(row, weight, bias, running_mean, running_var, training, options),
                   {0, 0, -1});
  }
  return apply_all(BatchNorm{options.epsilon, options.momentum},
                   {x, widened(weight), widened(bias), running_mean, running_var}, training)
      .front();
}

}  // namespace convoy
