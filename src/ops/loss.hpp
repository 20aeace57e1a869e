#pragma once

#include "graph/op.hpp"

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

using LossOps = OpList<CrossEntropy, CrossEntropyGrad>;

}  // namespace convoy::detail
