#pragma once

#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include "convoy/communicator.hpp"
#include "convoy/tensor.hpp"

namespace CONVOY_EXPORT convoy {

struct CompileOptions {
  /// Runs float32 convolutions and products, and what lies between them, in bfloat16. Weights,
  /// statistics, sums and results keep their types. CUDA only.
  bool bfloat16 = false;
  /// Makes CUDA give the same bits on every run, as the CPU always does.
  bool deterministic = false;
  /// The ranks that share each batch, along its first axis. Batch norm, losses, `sum`, `mean` and
  /// the gradients of weights are then those of the whole batch.
  Communicator ranks = {};
  /// Has batch norm look at this rank's samples alone.
  bool local_batch_norm = false;
};

namespace detail {

using Body = std::function<Tensors(const Tensors&)>;
class ProgramCache;
std::shared_ptr<ProgramCache> make_program_cache(const CompileOptions& options);
Tensors run_cached(ProgramCache& cache, const Body& body, const Tensors& arguments);

}  // namespace detail

/// A function of tensors that is planned once for each set of argument shapes, and then replayed.
/// Threads may call it at the same time; if it writes to tensors or draws at random, they take
/// turns.
template <class Function>
class Compiled {
 public:
  Compiled(Function function, const CompileOptions& options)
      : function_(std::move(function)), cache_(detail::make_program_cache(options)) {}

  template <std::same_as<Tensor>... Arguments>
  auto operator()(const Arguments&... arguments) const {
    using Result = std::invoke_result_t<const Function&, const Arguments&...>;
    const auto body = [this](const Tensors& inputs) {
      return call<Result>(inputs, std::index_sequence_for<Arguments...>{});
    };
    [[maybe_unused]] Tensors results = detail::run_cached(*cache_, body, {arguments...});
    if constexpr (std::is_same_v<Result, Tensor>) {
      return results.front();
    } else if constexpr (!std::is_void_v<Result>) {
      return results;
    }
  }

 private:
  template <class Result, size_t... Index>
  [[nodiscard]] Tensors call(const Tensors& inputs, std::index_sequence<Index...>) const {
    if constexpr (std::is_void_v<Result>) {
      function_(inputs[Index]...);
      return {};
    } else {
      return {function_(inputs[Index]...)};
    }
  }

  Function function_;
  std::shared_ptr<detail::ProgramCache> cache_;
};

/// Compiles a function that takes tensors and returns nothing, a Tensor, or Tensors.
///
/// The function's own code runs only when a new plan is needed. The plan keeps the tensors that it
/// used besides its arguments, such as weights, and every call reads their present elements.
template <class Function>
Compiled<Function> compile(Function function, const CompileOptions& options = {}) {
  return {std::move(function), options};
}

/// The gradients of a scalar with respect to `inputs`. Only inside `compile`.
Tensors grad(const Tensor& loss, const Tensors& inputs);

/// The gradients of the scalar that `loss` computes, with respect to tensors that it uses.
Tensors grad(const std::function<Tensor()>& loss, const Tensors& inputs);

}  // namespace convoy
