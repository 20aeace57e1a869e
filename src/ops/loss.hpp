#pragma once

#include "graph/op.hpp"
#include "ops/unary_formulas.hpp"

namespace convoy::detail {

/// What the forward pass leaves of one row of logits: an entry of a tensor [rows, 5].
template <class T>
struct RowLoss {
  /// The two terms of the log-sum-exp. Adding them would lose the second beside a large first.
  T largest;
  T log_sum;
  T loss;
  /// The weight of the row's label; zero when it is ignored.
  T label_weight;
  /// The sum of the row's weighted, smoothed targets.
  T target_mass;
};

struct SmoothedLabels {
  static constexpr size_t data_operands = 1;
  double smoothing = 0;
  int64_t ignored_label = -100;

  void attributes(auto& visit) {
    visit("smoothing", smoothing);
    visit("ignored_label", ignored_label);
  }
};

/// Operands: logits, labels, and perhaps class weights.
/// Gives the mean loss, each row's RowLoss, and the weight that the mean divides by.
struct CrossEntropy : SmoothedLabels {
  static constexpr std::string_view name = "softmax_cross_entropy";
  /// Otherwise the first result is the sum, and the caller divides.
  bool divides = true;

  void attributes(auto& visit) {
    SmoothedLabels::attributes(visit);
    visit("divides", divides);
  }
  [[nodiscard]] Tensor across_ranks(const Tensors& operands) const;
  [[nodiscard]] Types infer(TypeSpan operands) const;
  void gradient(Backward& back) const;
};

/// Operands: logits, labels, the two further results of CrossEntropy, dy, and perhaps weights.
struct CrossEntropyGrad : SmoothedLabels {
  static constexpr std::string_view name = "softmax_cross_entropy_grad";
  [[nodiscard]] TensorType infer(TypeSpan operands) const { return operands[0]; }
};

/// A loss that compares each element y with its target t.
struct ElementLoss {
  enum class Kind : uint8_t { squared, absolute, logistic };
  /// Each operand keeps its type, so that neither is widened in memory.
  static constexpr Precision precision = Precision::any;
  Kind kind = Kind::squared;
};

/// With the kind as a constant, so that loops over it vectorize.
template <ElementLoss::Kind Kind>
struct LossFormula {
  static constexpr bool is_logistic = Kind == ElementLoss::Kind::logistic;
  static constexpr bool is_squared = Kind == ElementLoss::Kind::squared;

  template <class T>
  CONVOY_HOST_DEVICE static T value(T y, T t) {
    if (is_logistic) return Softplus{}.value(y) - t * y;
    return is_squared ? Square{}.value(y - t) : Abs{}.value(y - t);
  }
  template <class T>
  CONVOY_HOST_DEVICE static T derivative(T y, T t, bool of_target) {
    const T along_y = is_logistic  ? Softplus{}.derivative(y) - t
                      : is_squared ? Square{}.derivative(y - t)
                                   : Abs{}.derivative(y - t);
    const T along_target = is_logistic ? -y : -along_y;
    return of_target ? along_target : along_y;
  }
};

inline std::vector<std::string_view> names_of(ElementLoss::Kind) {
  return {"squared", "absolute", "logistic"};
}

struct ElementLossSum : ElementLoss {
  static constexpr std::string_view name = "element_loss";

  void attributes(auto& visit) { visit("kind", kind); }
  [[nodiscard]] TensorType infer(const TensorType& y, const TensorType& /*t*/) const {
    return {compute_type(y.dtype), {}};
  }
  void gradient(Backward& back, const Tensor& y, const Tensor& t, const Tensor& dy) const;
};

struct ElementLossGrad : ElementLoss {
  static constexpr std::string_view name = "element_loss_grad";
  static constexpr bool is_elementwise = true;
  bool of_target = false;

  void attributes(auto& visit) {
    visit("kind", kind);
    visit("of_target", of_target);
  }
  [[nodiscard]] TensorType infer(const TensorType& y, const TensorType& t,
                                 const TensorType& /*dy*/) const {
    return of_target ? t : y;
  }
};

using LossOps = OpList<CrossEntropy, CrossEntropyGrad, ElementLossSum, ElementLossGrad>;

}  // namespace convoy::detail
