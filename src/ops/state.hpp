// Operators that write a step's lasting state, apart from the optimizers.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

/// Operands: an i32 flag, then a target and its new value, any number of times.
/// Writes all of them if the flag is set, and otherwise none.
struct Commit {
  static constexpr std::string_view name = "commit";
  static constexpr Precision precision = Precision::full;
  [[nodiscard]] Types infer(TypeSpan operands) const;
  [[nodiscard]] std::vector<int> overwrites(int operands) const;
};

/// Adds one to a clock's step.
struct AdvanceClock {
  static constexpr std::string_view name = "advance_clock";
  [[nodiscard]] TensorType infer(const TensorType& clock) const;
  [[nodiscard]] std::vector<int> overwrites(int) const { return {0}; }
};

/// Adds a step to running totals, f64[4], that the host reads when it likes.
struct TallyStep {
  static constexpr std::string_view name = "tally_step";
  static constexpr Precision precision = Precision::full;
  enum Entry : uint8_t { loss_sum, finite_steps, current_failures, longest_failures, entries };

  [[nodiscard]] TensorType infer(const TensorType& loss, const TensorType& finite,
                                 const TensorType& tally) const;
  [[nodiscard]] std::vector<int> overwrites(int) const { return {2}; }
};

using StateOps = OpList<Commit, AdvanceClock, TallyStep>;

void require_clock(const TensorType& clock);

/// Commits the current trace's deferred writes: if `finite` is set, or always if it is undefined.
void commit_deferred_writes(const Tensor& finite = {});

}  // namespace convoy::detail
