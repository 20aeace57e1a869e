#pragma once

#include <string>
#include <vector>
#include "convoy/communicator.hpp"
#include "graph/backend.hpp"
#include "graph/graph.hpp"

namespace convoy::detail {

struct PlanOptions {
  bool bfloat16 = false;
  /// With `kernels.plain`, nothing is fused either.
  KernelOptions kernels = {};
  /// Whom its sums are exchanged with.
  Communicator ranks = {};
};

/// A graph with every decision made: its passes run, its kernels chosen and its memory laid out.
/// It never changes, so any number of executors may share it.
///
/// Steps run one after another, which is what lets later ones reuse earlier ones' memory. A step
/// that is set aside may run on until the next one that joins, and holds its memory for that long.
class CONVOY_EXPORT Plan {
 public:
  /// An address, relative to memory that each executor brings.
  struct Place {
    enum class Base : uint8_t { arena, input, output };
    Base base = Base::arena;
    /// An offset into the arena, or the number of an input or output.
    int64_t position = 0;
  };

  struct Step {
    /// An index into the nodes of `graph()`.
    size_t node = 0;
    Kernel kernel;
    /// The node's inputs, then its outputs.
    std::vector<Place> operands;
    int64_t workspace_offset = 0;
    bool is_aside = false;
    /// Whether it first waits for the steps that were set aside.
    bool joins = false;
  };

  /// `constants` are the values of the graph's last inputs, where those never change. An
  /// undefined tensor stands for one that does.
  Plan(const Graph& graph, Device device, const PlanOptions& options,
       const Tensors& constants = {});

  /// The graph after the passes.
  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] int64_t arena_bytes() const { return arena_bytes_; }
  /// The arena, and every tensor that a run reads or writes.
  [[nodiscard]] int64_t peak_bytes() const;
  [[nodiscard]] Device device() const { return device_; }

  [[nodiscard]] Tensors allocate_outputs() const;

 private:
  void choose_kernels(const KernelOptions& options, const Tensors& constants);
  void place_values();

  Device device_;
  Communicator ranks_;
  Graph graph_;
  std::vector<Step> steps_;
  int64_t arena_bytes_ = 0;
};

// Weights' gradients are needed only at the end of a step, so they can run beside the rest of the
// backward pass, and two convolutions of one tensor can run beside each other. That pays where
// kernels are too small to fill the device.

/// Marks the steps that run on the branch, and those that wait for it.
void set_steps_aside(const Graph& graph, std::span<Plan::Step> steps);

/// For each step, the last step beside which it may still be running.
std::vector<size_t> ends_of(std::span<const Plan::Step> steps);

}  // namespace convoy::detail
