#include "ops/state.hpp"

#include "graph/backend.hpp"
#include "graph/trace.hpp"
#include "ops/checks.hpp"

namespace convoy {
namespace detail {

void require_clock(const TensorType& clock) {
  if (clock != TensorType(DType::i64, {2})) fail<ShapeError>("{} is not a clock", clock);
}

Types Commit::infer(TypeSpan operands) const {
  Types results;
  for (size_t target = 1; target + 1 < operands.size(); target += 2) {
    require_type(operands[target + 1], operands[target], "the new value", operands[target]);
    results.push_back(operands[target]);
  }
  return results;
}

std::vector<int> Commit::overwrites(int operands) const {
  std::vector<int> targets;
  for (int target = 1; target < operands; target += 2) targets.push_back(target);
  return targets;
}

TensorType AdvanceClock::infer(const TensorType& clock) const {
  require_clock(clock);
  return clock;
}

TensorType TallyStep::infer(const TensorType& loss, const TensorType& finite,
                            const TensorType& tally) const {
  require_float(loss, "loss");
  require_type(finite, {DType::i32, {}}, "the flag", loss);
  require_type(tally, {DType::f64, {entries}}, "the tally", loss);
  return tally;
}

void commit_deferred_writes(const Tensor& finite) {
  Trace& trace = *Trace::current();
  Tensors operands = trace.take_deferred_writes();
  if (operands.empty()) return;
  operands.insert(operands.begin(),
                  finite.defined() ? finite : Tensor::full({}, 1, DType::i32, trace.device()));
  apply_all(Commit{}, operands);
}

}  // namespace detail

void Tensor::assign(const Tensor& value) const {
  using namespace detail;
  const TensorType& type = type_of(*this);
  if (value.dtype() != dtype() || value.shape() != shape() || value.device() != device()) {
    fail<ShapeError>("assign: {} on {} cannot take {} on {}", type, device(), type_of(value),
                     value.device());
  }
  if (data_of(*this).is_traced() || !type.is_native()) {
    fail("assign: {} is a result inside compile, or is borrowed with other strides; use its clone",
         type);
  }
  if (Trace* trace = Trace::current()) {
    // The copy lets tensors swap, although one kernel commits them all.
    trace->defer_write(*this, data_of(value).is_traced() ? value : value.clone());
    return;
  }
  const Tensor source = type_of(value).is_native() ? value : value.clone();
  backend_of(device()).copy(address_of(*this), address_of(source), type.bytes());
}

}  // namespace convoy
