#include "ops/loss.hpp"

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/checks.hpp"
#include "ops/linear.hpp"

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
  if (!(smoothing >= 0 && smoothing <= 1)) {
    fail<ShapeError>("label smoothing must be from 0 to 1, not {}", smoothing);
  }
  const TensorType scalar(per_class.dtype, {});
  return {scalar, {per_class.dtype, {operands[1].size(), 4}}, scalar};
}

void CrossEntropy::gradient(Backward& back) const {
  Tensors operands = back.inputs();
  if (operands.size() == 3 && back.wants(operands[2])) no_gradient("a loss's class weight");
  operands.insert(operands.begin() + 2, {back.output(1), back.output(2), back.dy()});
  back.add(operands[0], apply_all(CrossEntropyGrad{*this}, operands).front());
}

}  // namespace detail

using namespace detail;

Tensor softmax_cross_entropy(const Tensor& logits, const Tensor& labels,
                             const CrossEntropyOptions& options) {
  Tensors operands{logits, labels};
  if (options.class_weights.defined()) operands.push_back(widened(options.class_weights));
  return apply_all(CrossEntropy{{options.label_smoothing, options.ignored_label}}, operands)
      .front();
}

}  // namespace convoy
