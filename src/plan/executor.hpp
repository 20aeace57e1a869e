#pragma once

#include <memory>
#include <vector>

#include "plan/plan.hpp"

namespace convoy::detail {

/// Runs a plan in an arena of its own, for one caller at a time.
class CONVOY_EXPORT Executor {
 public:
  explicit Executor(const std::shared_ptr<const Plan>& plan);
  /// In the caller's memory instead.
  Executor(std::shared_ptr<const Plan> plan, std::shared_ptr<void> arena);

  /// Points the steps at these tensors, which the caller keeps alive.
  void bind(const Tensors& inputs, const Tensors& outputs);
  /// Has later runs replay one recording, until the next `bind`.
  void record();
  void run();
  /// On the caller's stream, and never as a recording.
  void run_on(Stream stream);

  /// Runs the plan step by step, and returns the seconds that each took. It repeats short steps,
  /// so the results and the state mean nothing afterwards.
  std::vector<double> profile();

 private:
  /// Without a branch, every step runs in its turn.
  void enqueue(Stream stream, Branch* branch) const;
  void run_with_threads_kept() const;
  void enqueue_step(size_t index, Stream stream) const;

  std::shared_ptr<const Plan> plan_;
  Backend* backend_;
  std::shared_ptr<void> arena_;
  std::vector<std::vector<void*>> addresses_;
  bool keeps_threads_;
  /// Last, so that a recording goes before the plan, and the communicator that it uses.
  std::function<void()> replay_;
};

/// Runs a plan once, in an arena that lasts no longer.
Tensors run_once(const std::shared_ptr<const Plan>& plan, const Tensors& inputs);

}  // namespace convoy::detail
