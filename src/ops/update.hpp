// The end of a training step: the rate, the check of the gradients, and the update.
#pragma once

#include <numbers>

#include "convoy/schedule.hpp"
#include "graph/op.hpp"
#include "ops/update_rules.hpp"

namespace convoy {
inline std::vector<std::string_view> names_of(Decay) {
  return {"linear", "cosine", "none", "poly", "step"};
}
}  // namespace convoy

namespace convoy::detail {

/// One parameter's row of the settings tensor, f64[parameters, 4].
struct UpdateSettings {
  double rate_factor;
  double weight_decay;
  /// Weights stay within this distance of zero, if it is positive.
  double clip;
  double frozen;

  /// A parameter that does not move keeps its optimizer state too.
  [[nodiscard]] CONVOY_HOST_DEVICE bool moves(bool finite, double rate) const {
    return finite && frozen == 0 && rate * rate_factor > 0;
  }
};

/// The learning rate at a clock's step: a linear rise to the peak, and then a decay towards zero.
struct ScheduledRate {
  static constexpr std::string_view name = "scheduled_rate";
  double peak = 0;
  int64_t steps = 1;
  /// The fraction of the steps that the rise takes.
  double warmup = 0;
  Decay decay = Decay::linear;

  void attributes(auto& visit) {
    visit("peak", peak);
    visit("steps", steps);
    visit("warmup", warmup);
    visit("decay", decay);
  }
  [[nodiscard]] TensorType infer(const TensorType& clock) const;

  [[nodiscard]] CONVOY_HOST_DEVICE double at(int64_t step) const {
    const auto now = static_cast<double>(step);
    const double rise = warmup * static_cast<double>(steps);
    if (now < rise) return peak * std::fmin((now + 1) / rise, 1.0);
    if (decay == Decay::none) return peak;
    const double done = std::fmin((now - rise) / (static_cast<double>(steps) - rise), 1.0);
    if (decay == Decay::poly) return peak * std::pow(1 - done, 0.9);
    if (decay == Decay::step) return peak / (done < 0.5 ? 1 : (done < 0.75 ? 10 : 100));
    return peak * (decay == Decay::linear ? 1 - done : (1 + std::cos(std::numbers::pi * done)) / 2);
  }
};

/// Operands: the loss, the settings, then the gradients. Those of frozen parameters do not count.
/// Gives an i32 flag, set when the loss and the gradients' joint L2 norm are finite, and that norm.
struct CheckGradients {
  static constexpr std::string_view name = "check_gradients";
  static constexpr Precision precision = Precision::any;
  [[nodiscard]] Types infer(TypeSpan operands) const;
};

/// The operands that CountUpdates and Update begin with.
struct UpdateOperands {
  enum Index : uint8_t {
    finite,    ///< i32
    rate,      ///< f64
    settings,  ///< f64[parameters, 4]
    counts,    ///< i64[parameters]: the updates so far, this one included
    norm,      ///< f64, for Update alone
    parameters,
  };
};

/// Adds one to the count of each parameter that is about to move.
struct CountUpdates : UpdateOperands {
  static constexpr std::string_view name = "count_updates";
  [[nodiscard]] TensorType infer(TypeSpan operands) const { return operands[counts]; }
  [[nodiscard]] std::vector<int> overwrites(int) const { return {counts}; }
};

Types infer_update(TypeSpan operands, int slots);
std::vector<int> overwritten_by_update(int operands, int slots);

/// Updates every parameter at once. After the shared operands come, for each parameter, its
/// weights, its gradient (which may be bfloat16), and the rule's slots of state.
template <class Rule>
struct Update : UpdateOperands {
  static constexpr std::string_view name = Rule::name;
  static constexpr Precision precision = Precision::any;
  Rule rule;
  /// If positive, gradients shrink together until their norm is at most this.
  double max_norm = 0;

  void attributes(auto& visit) {
    rule.attributes(visit);
    visit("max_norm", max_norm);
  }
  [[nodiscard]] Types infer(TypeSpan operands) const { return infer_update(operands, Rule::slots); }
  [[nodiscard]] std::vector<int> overwrites(int operands) const {
    return overwritten_by_update(operands, Rule::slots);
  }
};

/// Operands: an average and a value, any number of times. Moves each average towards its value.
struct MoveAverages {
  static constexpr std::string_view name = "move_averages";
  static constexpr Precision precision = Precision::full;
  double decay = 0;

  void attributes(auto& visit) { visit("decay", decay); }
  [[nodiscard]] Types infer(TypeSpan operands) const;
  [[nodiscard]] std::vector<int> overwrites(int operands) const;
};

using UpdateOps =
    OpList<ScheduledRate, CheckGradients, CountUpdates, Update<SgdRule>, Update<AdamRule>,
           Update<AdagradRule>, Update<RmsPropRule>, Update<LookAheadRule>, MoveAverages>;

}  // namespace convoy::detail
