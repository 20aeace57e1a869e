#include "graph/trace.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/errors.hpp"
#include "graph/generator.hpp"

namespace convoy::detail {
namespace {

constinit thread_local Trace* innermost_trace = nullptr;
constinit std::atomic<uint64_t> traces_started = 0;

std::string& layer_name() {
  thread_local std::string name;
  return name;
}

void require_defined_on_one_device(const Op& op, const Tensors& operands) {
  for (const Tensor& operand : operands) {
    if (!operand.defined())
      fail("{}: an operand is undefined", label_of(op.name(), LayerScope::current()));
    const Tensor& first = operands.front();
    if (operand.device() != first.device()) {
      fail<ShapeError>("{}: {} is on {}, but {} is on {}",
                       label_of(op.name(), LayerScope::current()), type_of(first), first.device(),
                       type_of(operand), operand.device());
    }
  }
}

/// Runs the shape rule alone, so that an error names the operator and not one of its parts.
void check_operands(const Op& op, const Tensors& operands) {
  Graph scratch;
  for (const Tensor& operand : operands) scratch.add_input(type_of(operand));
  scratch.add(op, scratch.inputs(), LayerScope::current());
}

}  // namespace

Trace::Trace(Purpose purpose, Sharing sharing)
    : purpose_(purpose),
      sharing_(std::move(sharing)),
      id_(++traces_started),
      outer_(std::exchange(innermost_trace, this)) {}

Trace::~Trace() { innermost_trace = outer_; }

Trace* Trace::current() { return innermost_trace; }

void Trace::use_device(const TensorType& type, Device device) {
  if (!device_) device_ = device;
  if (*device_ != device) {
    fail<ShapeError>("{} is on {}, but the rest of the compiled function is on {}", type, device,
                     *device_);
  }
}

Tensor Trace::add_argument(const TensorType& type, Device device) {
  use_device(type, device);
  Tensor argument = tensor_of(graph_.add_input(type));
  set_split(argument, type.rank() > 0);
  return argument;
}

void Trace::set_split(const Tensor& tensor, bool split) {
  if (split && ranks().size() > 1) {
    split_.insert(value_of(tensor));
  } else {
    split_.erase(value_of(tensor));
  }
}

int64_t Trace::first_draw(int64_t count) const {
  if (!share_) return int64_t{ranks().rank()} << 40;
  return share_->first * count / std::max<int64_t>(share_->count, 1);
}

Trace::Capture& Trace::capture(const Tensor& tensor) {
  if (const auto found = capture_index_.find(&data_of(tensor)); found != capture_index_.end()) {
    return captures_[found->second];
  }
  use_device(type_of(tensor), tensor.device());
  const ValueId input = graph_.add_input(type_of(tensor));
  capture_index_.emplace(&data_of(tensor), captures_.size());
  return captures_.emplace_back(Capture{tensor, input, input});
}

ValueId Trace::value_of(const Tensor& tensor) {
  const TensorData& data = data_of(tensor);
  if (!data.is_traced()) return capture(tensor).current;
  if (data.trace_id != id_) fail("{} was made inside another compile or grad", data.type);
  return data.value;
}

ValueIds Trace::earlier_values_of(const Tensor& tensor) {
  return data_of(tensor).is_traced() ? ValueIds{} : capture(tensor).earlier;
}

Tensor Trace::tensor_of(ValueId value) const {
  return tensor_with({graph_.type(value), device(), nullptr, id_, value});
}

Tensors Trace::add(const Op& op, const Tensors& operands) {
  ValueIds inputs;
  for (const Tensor& operand : operands) inputs.push_back(value_of(operand));
  const std::vector<int> overwritten = op.overwrites(operands.size());
  for (const int index : overwritten) {
    const TensorData& target = data_of(operands.at(index));
    if (target.is_traced() || !target.type.is_native()) {
      fail("{}: cannot overwrite {}, which is a result or borrowed; use its clone", op.name(),
           target.type);
    }
    if (const Capture& entry = capture(operands[index]); entry.current != entry.stored) {
      fail("{}: cannot overwrite {} while an assignment to it waits", op.name(), target.type);
    }
  }
  const ValueIds outputs = graph_.add(op, inputs, LayerScope::current());
  if (std::ranges::any_of(inputs, [&](ValueId input) { return is_split(input); }))
    split_.insert(outputs.begin(), outputs.end());
  for (size_t i = 0; i < overwritten.size(); ++i) {
    Capture& entry = capture(operands[overwritten[i]]);
    entry.stored = outputs[i];
    entry.move_on(outputs[i]);
  }
  Tensors results;
  for (const ValueId output : outputs) results.push_back(tensor_of(output));
  return results;
}

void Trace::defer_write(const Tensor& target, const Tensor& value) {
  const ValueId written = value_of(value);
  capture(target).move_on(written);
}

Tensors Trace::take_deferred_writes() {
  Tensors writes;
  for (Capture& entry : captures_) {
    if (entry.current == entry.stored) continue;
    writes.push_back(entry.tensor);
    writes.push_back(tensor_of(entry.current));
    entry.move_on(entry.stored);
  }
  return writes;
}

Tensor Trace::clock(Device device) {
  if (!clock_.defined()) {
    const Words words = next_draws().words(0);
    clock_ = make_clock(uint64_t{words[0]} << 32 | words[1], 0, device);
  }
  return clock_;
}

LayerScope::LayerScope(std::string name) : outer_(std::exchange(layer_name(), std::move(name))) {}

LayerScope::~LayerScope() { layer_name() = std::move(outer_); }

const std::string& LayerScope::current() { return layer_name(); }

std::string LayerScope::inside(const std::string& name) {
  return current().empty() || name.empty() ? current() + name : current() + "." + name;
}

Tensors apply_all(const Op& op, const Tensors& operands, bool training) {
  require_defined_on_one_device(op, operands);
  Trace* trace = Trace::current();
  const bool stores = trace && trace->purpose() == Trace::Purpose::store;
  if (stores && training) {
    fail("{} is told to train in evaluation mode, which a model cannot hold; pass it training()",
         label_of(op.name(), LayerScope::current()));
  }
  if (op.expands() && !stores) {
    check_operands(op, operands);
    Tensors results = op.expand(training, operands);
    // A result may have no more than the shape of a split operand.
    if (trace && trace->is_split(operands.front())) trace->set_split(results.front(), true);
    return results;
  }
  if (!trace) return run_at_once(op, operands);
  if (trace->ranks().size() > 1 && trace->pools()) {
    check_operands(op, operands);
    if (Tensor whole = op.across_ranks(operands); whole.defined()) return {std::move(whole)};
  }
  return trace->add(op, operands);
}

}  // namespace convoy::detail
