#include "ops/update.hpp"

#include "ops/checks.hpp"
#include "ops/state.hpp"

namespace convoy::detail {

TensorType ScheduledRate::infer(const TensorType& clock) const {
  require_clock(clock);
  return {DType::f64, {}};
}

Types CheckGradients::infer(TypeSpan operands) const {
  const TensorType& loss = operands.front();

  require_float(loss, "loss");
  for (const TensorType& gradient : operands.subspan(2)) {
    require_float(gradient, "gradient");
    if (compute_type(gradient.dtype) != compute_type(loss.dtype)) common_dtype(loss, gradient);
  }
  return {{DType::i32, {}}, {DType::f64, {}}};
}

Types infer_update(TypeSpan operands, int slots) {
  const TypeSpan groups = operands.subspan(UpdateOperands::parameters);
  Types results;
  for (size_t first = 0; first < groups.size(); first += 2 + slots) {
    const TensorType& weights = groups[first];
    const TensorType& gradient = groups[first + 1];
    if (common_dtype(groups.front(), weights) == DType::bf16) {
      fail<ShapeError>("weights {} are too coarse to train; keep them in f32", weights);
    }
    require_type(gradient.with_dtype(compute_type(gradient.dtype)), weights, "a gradient", weights);
    results.insert(results.end(), 1 + slots, weights);
  }
  return results;
}

std::vector<int> overwritten_by_update(int operands, int slots) {
  std::vector<int> overwritten;
  for (int first = UpdateOperands::parameters; first < operands; first += 2 + slots) {
    overwritten.push_back(first);
    for (int slot = 0; slot < slots; ++slot) overwritten.push_back(first + 2 + slot);
  }
  return overwritten;
}

Types MoveAverages::infer(TypeSpan operands) const {
  Types results;
  for (size_t average = 0; average + 1 < operands.size(); average += 2) {
    common_dtype(operands.front(), operands[average]);
    require_type(operands[average + 1], operands[average], "the value", operands[average]);
    results.push_back(operands[average]);
  }
  return results;
}

std::vector<int> MoveAverages::overwrites(int operands) const {
  std::vector<int> averages;
  for (int average = 0; average < operands; average += 2) averages.push_back(average);
  return averages;
}

}  // namespace convoy::detail
