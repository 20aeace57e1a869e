#include "data/augment/augment.hpp"

#include "convoy/ops.hpp"
#include "data/scaling.hpp"
#include "data/targets/mask_format.hpp"
#include "graph/trace.hpp"
#include "ops/binary.hpp"
#include "ops/random.hpp"
#include "ops/sampling.hpp"

namespace convoy::detail {
namespace {

int64_t next_stream() { return Trace::current()->next_stream(); }

template <class Change>
Tensor at_random(Change change, const Tensor& pictures) {
  change.first = Trace::current()->first_draw(pictures.dim(0));
  return apply_op(change, pictures, Trace::current()->clock(pictures.device()));
}

/// For each sample, 1 with that probability and otherwise 0.
Tensor by_chance(const Batch& batch, double probability) {
  const Tensor uniform =
      normal_cdf(randn({batch.inputs.dim(0), 1, 1, 1}, DType::f32, batch.inputs.device()));
  return apply_op(IsLess{}, uniform, full_like(uniform, probability));
}

}  // namespace

Tensor PixelMotion::follow(const ResizedCrop& crop, const Tensor& targets) const {
  return at_random(ResizedCrop{crop.least_area, kind_ == Kind::masks, crop.stream}, targets);
}

Tensor PixelMotion::follow(const ZoomAndRotate& warp, const Tensor& targets) const {
  ZoomAndRotate of_targets = warp;
  // What is mirrored may be of another class.
  if (kind_ == Kind::masks) of_targets.outside = MaskFormat::ignored_class;
  return at_random(of_targets, targets);
}

Tensor PixelMotion::follow(const ShiftAndFlip& move, const Tensor& targets) const {
  return at_random(move, targets);
}

Tensor PixelMotion::follow(const JitterColours& jitter, const Tensor& targets) const {
  return kind_ == Kind::copies ? at_random(jitter, targets) : targets;
}

Batch augmented(Batch batch, const Augmentation& augment, const TargetMotion& motion,
                double pivot) {
  const auto apply = [&](const auto& change) {
    batch.inputs = at_random(change, batch.inputs);
    if (batch.targets.defined()) batch.targets = motion.follow(change, batch.targets);
  };
  if (augment.crop < 1) apply(ResizedCrop{augment.crop, false, next_stream()});
  if (augment.zooms() || augment.rotate > 0)
    apply(ZoomAndRotate{augment.zoom[0], augment.zoom[1], augment.rotate, {}, next_stream()});
  if (augment.shift > 0 || augment.flip)
    apply(ShiftAndFlip{augment.shift, augment.flip, next_stream()});
  if (augment.colour > 0) apply(JitterColours{augment.colour, pivot, next_stream()});
  return batch;
}

Batch recoloured(const Batch& batch, double peak) {
  const auto chance = std::bind_front(by_chance, batch);
  const Tensor negates = chance(0.5);
  // With these chances, all six orders are equally likely.
  using Swap = std::tuple<Tensor, int, int>;
  const std::array<Swap, 3> swaps{Swap{chance(0.5), 0, 1}, Swap{chance(2.0 / 3), 1, 2},
                                  Swap{chance(0.5), 0, 1}};
  const auto change = [&](const Tensor& pictures) {
    const Tensor floats = unit_floats(pictures);
    Tensor x = floats + negates * (peak - 2 * floats);
    if (x.dim(1) != 3) return x;
    Tensors planes{slice(x, 1, 0, 1), slice(x, 1, 1, 2), slice(x, 1, 2, 3)};
    for (const auto& [is_swapped, one, other] : swaps) {
      const Tensor moved = is_swapped * (planes[other] - planes[one]);
      planes[one] = planes[one] + moved;
      planes[other] = planes[other] - moved;
    }
    return concat(planes);
  };
  return {change(batch.inputs), batch.targets.defined() ? change(batch.targets) : Tensor()};
}

Batch transposed_by_chance(const Batch& batch) {
  const Tensor is_chosen = by_chance(batch, 0.5);
  const auto change = [&](const Tensor& pictures) {
    const Tensor x = unit_floats(pictures);
    return x + is_chosen * (permute(x, {0, 1, 3, 2}) - x);
  };
  return {change(batch.inputs), batch.targets.defined() ? change(batch.targets) : Tensor()};
}

Tensor with_cutout(const Tensor& pictures, const Augmentation& augment) {
  return augment.cutout > 0 ? at_random(Cutout{augment.cutout, next_stream()}, pictures) : pictures;
}

Tensor with_lighting(const Tensor& pictures, const Tensor& axes) {
  const Shape shape{pictures.dim(0), pictures.dim(1), 1};
  const Tensor colours = sum(randn(shape, DType::f32, pictures.device()) * axes, {1});
  return pictures + reshape(colours, {0, 0, 1, 1});
}

Mixup::Mixup(double alpha, const Tensor& batch)
    : share_(apply_op(RandomShare{alpha, next_stream()}, Trace::current()->clock(batch.device()))) {
  // Pairs are those of the whole batch, unless a rank has only one of the two.
  const int64_t count = batch.dim(0);
  const int64_t first = Trace::current()->first_draw(count);
  std::vector<int64_t> neighbours(count);
  for (int64_t i = 0; i < count; ++i)
    neighbours[i] = std::clamp<int64_t>(((first + i) ^ 1) - first, 0, count - 1);
  neighbours_ = Tensor::from_values({count}, neighbours, batch.device());
}

Tensor Mixup::swapped(const Tensor& samples) const {
  return apply_op(TakeRows{}, samples, neighbours_);
}

Tensor Mixup::blend(const Tensor& own, const Tensor& others) const {
  return others + share_ * (own - others);
}

}  // namespace convoy::detail
