#include "data/augment/augment.hpp"

#include "graph/trace.hpp"

namespace convoy::detail {
namespace {

int64_t next_stream() { return Trace::current()->next_stream(); }

template <class Change>
Tensor at_random(Change change, const Tensor& pictures) {
  change.first = Trace::current()->first_draw(pictures.dim(0));
  return apply_op(change, pictures, Trace::current()->clock(pictures.device()));
}

}  // namespace

Tensor PixelMotion::follow(const ResizedCrop& crop, const Tensor& targets) const {
  return at_random(ResizedCrop{crop.least_area, kind_ == Kind::masks, crop.stream}, targets);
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
  if (augment.shift > 0 || augment.flip)
    apply(ShiftAndFlip{augment.shift, augment.flip, next_stream()});
  if (augment.colour > 0) apply(JitterColours{augment.colour, pivot, next_stream()});
  return batch;
}

Tensor with_cutout(const Tensor& pictures, const Augmentation& augment) {
  return augment.cutout > 0 ? at_random(Cutout{augment.cutout, next_stream()}, pictures) : pictures;
}

}  // namespace convoy::detail
