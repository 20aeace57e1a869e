// Plans for a host framework, such as PyTorch, that has memory, streams and autograd of its own.
#pragma once

#include <span>

#include "convoy/compile.hpp"
#include "plan/plan.hpp"

namespace convoy::detail {

/// A plan that allocates nothing and waits for nothing. Threads may run it at the same time.
class CONVOY_EXPORT HostedPlan {
 public:
  /// The graph's last inputs are the `captured` tensors.
  HostedPlan(const Graph& graph, Device device, Tensors captured);
  static HostedPlan of(const Body& body, const Types& inputs, Device device);

  [[nodiscard]] Types outputs() const { return plan_->graph().types(plan_->graph().outputs()); }
  [[nodiscard]] int64_t arena_bytes() const { return plan_->arena_bytes(); }

  /// Each address is that of a tensor in the native layout, and is aligned to 16 bytes.
  void run(std::span<void* const> inputs, std::span<void* const> outputs, void* arena,
           Stream stream) const;

 private:
  std::shared_ptr<const Plan> plan_;
  Tensors captured_;
};

/// A function with one result, and its gradient, as plans that run at different times.
struct CONVOY_EXPORT HostedPasses {
  /// `wanted` are the places of the inputs that need gradients. There is at least one.
  static HostedPasses of(const Body& body, const Types& inputs, Device device,
                         const std::vector<size_t>& wanted);

  /// Gives the result, and then the inner values that the backward pass reads.
  HostedPlan forward;
  /// What to keep for it: places among the forward pass's inputs, followed by its outputs.
  std::vector<size_t> kept;
  /// Takes those, and then the result's gradient.
  HostedPlan backward;
};

}  // namespace convoy::detail
