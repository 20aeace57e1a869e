#include "ops/group_norm.hpp"

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/convert.hpp"
#include "ops/reduce.hpp"

namespace convoy::detail {
namespace {

/// From a sum for each plane of x, the mean over each group's elements, again for each plane.
Tensor group_means(const Tensor& plane_sums, int64_t groups, const Tensor& x) {
  const Shape grouped{x.dim(0), groups, x.dim(1) / groups};
  const auto count = static_cast<double>(grouped[2] * x.dim(2) * x.dim(3));
  if (grouped[2] == 1) return plane_sums / count;
  const Tensor means = sum(reshape_exactly(plane_sums, grouped), {2}, true) / count;
  return reshape_exactly(apply_op(Broadcast{grouped}, means), plane_sums.shape());
}

Tensor plane_sums_of(const Tensor& x) { return sum(x, {2, 3}, true); }

}  // namespace

bool suits_planes(const TensorType& x) {
  constexpr int64_t tallest = 4096;
  return x.rank() == 4 && x.dim(1) * x.dim(2) * x.dim(3) > 0 && x.dim(2) <= tallest;
}

Tensor normalize_planes(const Tensor& x, int64_t groups, const Tensor& weight, const Tensor& bias,
                        double epsilon) {
  const Tensor fixed = detach(x);
  const Tensor mean = group_means(plane_sums_of(fixed), groups, x);
  const Tensor squares = plane_sums_of(apply_op(CentredColumnSums{true}, fixed, fixed, mean));
  const Tensor inverse_deviation = 1 / sqrt(group_means(squares, groups, x) + epsilon);
  return apply_op(GroupNormApply{groups}, x, detach(mean), detach(inverse_deviation), weight, bias);
}

// With g = dy * weight, r the inverse deviation and z = (x - mean) r,
// dx = r (g - mean(g) - z mean(g z)), where both means are over the group.
void GroupNormApply::gradient(Backward& back) const {
  const Tensors& operands = back.inputs();
  const Tensor& x = operands[0];
  const Tensor& mean = operands[1];
  const Tensor& r = operands[2];
  const Tensor& weight = operands[3];
  const Tensor& bias = operands[4];
  const Tensor plain = plane_sums_of(back.dy());
  const Tensor tilted = plane_sums_of(apply_op(CentredColumnSums{}, x, back.dy(), mean)) * r;
  if (back.wants(bias)) back.add(bias, apply_op(channel_sum_of(4), plain));
  if (back.wants(weight)) back.add(weight, apply_op(channel_sum_of(4), tilted));
  if (!back.wants(x)) return;
  const Tensor gain = r * reshape_exactly(weight, {x.dim(1), 1, 1});
  back.add(
      x, apply_op(GroupNormInputGrad{}, x, back.dy(), mean, gain,
                  group_means(tilted * gain, groups, x) * r, group_means(plain * gain, groups, x)));
}

}  // namespace convoy::detail
