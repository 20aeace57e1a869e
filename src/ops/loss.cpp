#include "ops/loss.hpp"

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/checks.hpp"
#include "ops/collective.hpp"
#include "ops/convert.hpp"
#include "ops/operands.hpp"
#include "ops/reduce.hpp"

namespace convoy {
namespace detail {

Types CrossEntropy::infer(TypeSpan operands) const {
  if (operands.size() != 3) require_operand_count(operands.size(), 2);
  const TensorType& logits = operands[0];
  const TensorType per_class = per_channel_type(logits);
  Shape label_shape = logits.shape;
  label_shape.erase(label_shape.begin() + 1);
  require_type(operands[1], {DType::i64, label_shape}, "the label tensor", logits);
  if (operands.size() == 3) require_type(operands[2], per_class, "the weight tensor", logits);
  const TensorType scalar(per_class.dtype, {});
  return {scalar, {per_class.dtype, {operands[1].size(), 5}}, scalar};
}

Tensor CrossEntropy::across_ranks(const Tensors& operands) const {
  Trace& trace = *Trace::current();
  if (!trace.is_split(operands[0])) return {};
  const Tensors own = trace.add(CrossEntropy{{smoothing, ignored_label}, false}, operands);
  return mean_over_ranks(own[0], own[2]);
}

void CrossEntropy::gradient(Backward& back) const {
  Tensors operands = back.inputs();
  if (operands.size() == 3 && back.wants(operands[2])) no_gradient("a loss's class weight");
  const Tensor divisor = divides ? back.output(2) : full_like(back.output(2), 1);
  operands.insert(operands.begin() + 2, {back.output(1), divisor, back.dy()});
  back.add(operands[0], apply_all(CrossEntropyGrad{*this}, operands).front());
}

void ElementLossSum::gradient(Backward& back, const Tensor& y, const Tensor& t,
                              const Tensor& dy) const {
  // The bfloat16 pass would leave dy too as it comes.
  const Tensor wide_dy = apply_op(Convert{dy.dtype()}, dy);
  if (back.wants(y)) back.add(y, apply_op(ElementLossGrad{*this, false}, y, t, wide_dy));
  if (back.wants(t)) back.add(t, apply_op(ElementLossGrad{*this, true}, y, t, wide_dy));
}

}  // namespace detail

using namespace detail;

namespace {

void require_comparable(std::string_view loss, const Tensor& y, const Tensor& targets) {
  require_alike(loss, y, targets);
  if (!is_float(y.dtype())) refuse(loss, "{} must hold floating-point numbers", type_of(y));
}

/// Checks a loss's operands, and gives both in the type that losses are computed in.
std::pair<Tensor, Tensor> loss_operands(std::string_view loss, const Tensor& y,
                                        const Tensor& targets) {
  require_comparable(loss, y, targets);
  return {widened(y), widened(targets)};
}

int64_t samples_in(const Tensor& x) { return x.rank() == 0 ? 1 : x.dim(0); }

/// The sum of the elements' losses, divided by `count`.
Tensor element_loss(std::string_view loss, ElementLoss::Kind kind, const Tensor& y,
                    const Tensor& targets, int64_t count) {
  require_comparable(loss, y, targets);
  return divided_by_count(apply_op(ElementLossSum{{kind}}, y, targets), count);
}

Tensor against_probabilities(const Tensor& logits, const Tensor& targets,
                             const CrossEntropyOptions& options) {
  if (targets.rank() + 1 == logits.rank()) {
    refuse("softmax_cross_entropy", "labels {} for {} must be i64", type_of(targets),
           type_of(logits));
  }
  auto [x, t] = loss_operands("softmax_cross_entropy", logits, targets);
  if (const double smoothing = options.label_smoothing; smoothing != 0) {
    t = t * (1 - smoothing) + smoothing / static_cast<double>(x.dim(1));
  }
  if (options.class_weights.defined()) {
    t = t * along_channels("softmax_cross_entropy", widened(options.class_weights), x);
  }
  return -sum_over(t * log_softmax(x), x.size() / std::max<int64_t>(x.dim(1), 1));
}

}  // namespace

Tensor softmax_cross_entropy(const Tensor& logits, const Tensor& targets,
                             const CrossEntropyOptions& options) {
  if (!(options.label_smoothing >= 0 && options.label_smoothing <= 1)) {
    refuse("softmax_cross_entropy", "label smoothing must be from 0 to 1, not {}",
           options.label_smoothing);
  }
  if (is_float(targets.dtype())) return against_probabilities(logits, targets, options);
  Tensors operands{logits, targets};
  if (options.class_weights.defined()) operands.push_back(widened(options.class_weights));
  return apply_all(CrossEntropy{{options.label_smoothing, options.ignored_label}}, operands)
      .front();
}

Tensor cross_entropy(const Tensor& probabilities, const Tensor& targets) {
  if (targets.dtype() == DType::i64) {
    refuse(
        "cross_entropy",
        "{} and {} must both be probabilities\nhint: softmax_cross_entropy takes logits and labels",
        type_of(probabilities), type_of(targets));
  }
  const auto [p, t] = loss_operands("cross_entropy", probabilities, targets);
  return -sum_over(t * log(p + 1e-7), samples_in(p));
}

Tensor bce_with_logits(const Tensor& logits, const Tensor& targets) {
  return element_loss("bce_with_logits", ElementLoss::Kind::logistic, logits, targets,
                      samples_in(logits));
}

Tensor half_squared_error(const Tensor& y, const Tensor& targets) {
  return element_loss("half_squared_error", ElementLoss::Kind::squared, y, targets,
                      2 * samples_in(y));
}

Tensor mean_squared_error(const Tensor& y, const Tensor& targets) {
  return element_loss("mean_squared_error", ElementLoss::Kind::squared, y, targets, y.size());
}

Tensor mean_absolute_error(const Tensor& y, const Tensor& targets) {
  return element_loss("mean_absolute_error", ElementLoss::Kind::absolute, y, targets, y.size());
}

}  // namespace convoy
