#include "tasks/box_losses.hpp"

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/binary.hpp"
#include "ops/detection.hpp"
#include "tasks/losses.hpp"

namespace convoy::detail {
namespace {

Tensor larger_of(const Tensor& a, const Tensor& b) { return apply_op(Maximum{}, a, b); }

Tensor area_of(const Tensor& sides) { return slice(sides, 1, 0, 1) * slice(sides, 1, 1, 2); }

/// Rezatofighi et al., 2019.
Tensor generalized_iou(const PointPredictions& found, const Tensor& near, const Tensor& far) {
  constexpr double tiny = 1e-6;
  const Tensor own = found.far - found.near, other = far - near;
  const Tensor outer = larger_of(found.far, far) + larger_of(-found.near, -near);
  const Tensor common = area_of(relu(own + other - outer));
  const Tensor both = area_of(own) + area_of(other) - common + tiny;
  return common / both + both / (area_of(outer) + tiny) - 1;
}

}  // namespace

PointPredictions::PointPredictions(const Tensor& output, Size2 frame) {
  const PointGrid grid{frame[0], frame[1]};
  const int64_t count = grid.count();
  std::vector<float> places(2 * count), strides(count);
  for (int64_t i = 0; i < count; ++i) {
    const auto [x, y, stride] = grid.at(i);
    places[i] = x;
    places[count + i] = y;
    strides[i] = stride;
  }
  // A new head gives about zero. That is to mean a box of four strides, with a probability of 1%.
  std::vector<float> priors{0, 0, 1.4F, 1.4F};
  priors.resize(output.dim(1), -4.6F);
  const auto constant = [&](const Shape& shape, const std::vector<float>& values) {
    return Tensor::from_values(shape, values, output.device());
  };
  const Tensor y = output + constant({1, output.dim(1), 1, 1}, priors);
  const Tensor stride = constant({1, 1, count, 1}, strides);
  const Tensor centre = constant({1, 2, count, 1}, places) + slice(y, 1, 0, 2) * stride;
  const Tensor half = exp(clamp(slice(y, 1, 2, 4), -8, 6)) * stride * 0.5;
  near = centre - half;
  far = centre + half;
  logits = slice(y, 1, 4);
}

BoxLosses box_losses(const Tensor& output, const Tensor& truths, Size2 frame) {
  const PointPredictions found(output, frame);
  const Tensor& logits = found.logits;
  const Tensor targets =
      detach(apply_all(AssignPoints{frame},
                       {detach(concat({found.near, found.far})), detach(logits), truths})
                 .front());
  const auto channel = [&](int64_t k) { return slice(targets, 1, k, k + 1); };
  const Tensor marked =
      one_hot(channel(AssignPoints::label), logits.dim(1)) * channel(AssignPoints::quality);
  const Tensor wanted = relu(marked);
  const Tensor focal = (softplus(logits) - wanted * logits) * square(wanted - sigmoid(logits));
  const Tensor quality = relu(channel(AssignPoints::quality));
  const Tensor fit = generalized_iou(found, slice(targets, 1, 0, 2), slice(targets, 1, 2, 4));
  return {sum(focal * clamp01(1 + marked)), 2 * sum(quality * (1 - fit)), sum(quality)};
}

void add_true_boxes(std::vector<float>& rows, std::span<const LabelledBox> boxes, Size2 picture,
                    const Preprocessing& input, std::span<const int64_t> places) {
  const FrameMap map({.size = picture}, input.size, *input.fit);
  for (const auto& [box, label, kind] : boxes) {
    if (places[label] < 0) continue;
    const auto [left, top, right, bottom] = map.to_frame(box);
    rows.insert(rows.end(), {left, top, right, bottom, static_cast<float>(places[label]),
                             kind == LabelledBox::Kind::crowd ? 1.0F : 0.0F});
  }
}

}  // namespace convoy::detail
