#pragma once

#include <memory>
#include <mutex>
#include <vector>
#include "convoy/compile.hpp"
#include "convoy/tensor.hpp"
#include "plan/executor.hpp"

namespace convoy::detail {

/// The graph of a function of tensors, with the tensors that the function used besides.
struct TracedFunction {
  /// Its inputs are the arguments, then the captured tensors.
  Graph graph;
  Tensors captured;
  Device device;
  /// Once constants are folded: the captured tensors, with those that vary left undefined.
  Tensors constants = {};
};

/// Traces `body` for arguments like these. Deferred writes and the clock's advance come last.
CONVOY_EXPORT TracedFunction trace_function(const Body& body, const Tensors& arguments,
                                            const CompileOptions& options = {});

/// Throws on all ranks unless their graphs have the same sums. They would wait for ever otherwise.
void require_same_sums(const Graph& graph, const Communicator& ranks);

PlanOptions plan_options(const CompileOptions& options, bool tune);

/// A traced function with its plan, made to be run many times and from many threads.
class Program {
 public:
  Program(const TracedFunction& function, const PlanOptions& options);

  Tensors run(const Tensors& arguments = {});

  [[nodiscard]] const Plan& plan() const { return *plan_; }

 private:
  /// What one caller at a time runs in. A recording has its addresses built in, so there the
  /// arguments and results pass through tensors that stay put.
  struct Runner {
    Executor executor;
    Tensors arguments;
    Tensors results;
  };

  std::unique_ptr<Runner> borrow_runner();
  void bind(Runner& runner, const Tensors& arguments, const Tensors& results) const;

  std::shared_ptr<const Plan> plan_;
  Tensors captured_;
  bool records_;
  /// Such calls take turns. A random operator's clock is state too.
  bool writes_state_;
  std::mutex state_mutex_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Runner>> idle_runners_;
};

/// Takes the captured tensors, but for those that vary and those that it writes, for constants.
/// What follows from them alone is computed now, and a batch norm with fixed statistics is folded
/// into the convolution or product before it. With `bfloat16`, the weights are narrowed now too.
CONVOY_EXPORT TracedFunction fold_constants(const TracedFunction& function,
                                            const Tensors& varying = {}, bool bfloat16 = false);

// Plans for inference, whose weights never change.

/// Like `compile`, with constants folded, and the same bits on every run.
Body compile_inference(Body body, bool bfloat16);
std::function<Tensor(const Tensor&)> compile_inference(
    std::function<Tensor(const Tensor&)> function, bool bfloat16 = false);

/// Inside a trace: the gradients of the inputs, given that of a result of any shape.
Tensors pull_back(const Tensor& result, const Tensor& gradient, const Tensors& inputs);

}  // namespace convoy::detail
