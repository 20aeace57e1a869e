// Batch norm is three nodes: the moments of parts of the batch, their merge, and the map that
// applies the result. Parts may come from one device or from many.
#pragma once

#include "graph/op.hpp"
#include "ops/batch_norm_formulas.hpp"

namespace convoy::detail {

/// The layer as a network stores it, with operands x, weight, bias, running mean and variance.
struct BatchNorm {
  static constexpr std::string_view name = "batch_norm";
  double epsilon = 1e-5;
  double momentum = 0.1;

  void attributes(auto& visit) {
    visit("epsilon", epsilon);
    visit("momentum", momentum);
  }
  [[nodiscard]] TensorType infer(TypeSpan operands) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

/// Splits the pixels of x into parts, in any way that suits the kernel. Gives the Moments of each
/// part and channel: f64[parts, C, 3].
struct CONVOY_EXPORT ChannelMoments {
  static constexpr std::string_view name = "channel_moments";
  [[nodiscard]] TensorType infer(const TensorType& x) const;
};

/// Merges this rank's moments into its own part of f64[ranks, C, 3]. The others are zero, so that a
/// sum over the ranks gives each the moments of all.
struct RankMoments {
  static constexpr std::string_view name = "rank_moments";
  int64_t rank = 0;
  int64_t ranks = 1;

  void attributes(auto& visit) {
    visit("rank", rank);
    visit("ranks", ranks);
  }
  [[nodiscard]] TensorType infer(const TensorType& moments) const {
    return {DType::f64, {ranks, moments.dim(1), 3}};
  }
};

/// Gives the batch's Statistics, [C, 3], and the next running mean and variance.
struct CONVOY_EXPORT MergeMoments {
  static constexpr std::string_view name = "merge_moments";
  static constexpr size_t data_operands = 0;
  double epsilon = 0;
  double momentum = 0;

  void attributes(auto& visit) {
    visit("epsilon", epsilon);
    visit("momentum", momentum);
  }
  [[nodiscard]] Types infer(const TensorType& moments, const TensorType& mean,
                            const TensorType& variance) const;
  /// BatchNormApply's gradient already follows the path through the statistics.
  void gradient(Backward&) const {}
};

/// The Statistics of a given mean and variance.
struct FixedStatistics {
  static constexpr std::string_view name = "fixed_statistics";
  static constexpr size_t data_operands = 0;
  double epsilon = 0;

  void attributes(auto& visit) { visit("epsilon", epsilon); }
  [[nodiscard]] TensorType infer(const TensorType& mean, const TensorType& variance) const;
};

/// Operands: x, statistics, weight, bias.
struct CONVOY_EXPORT BatchNormApply {
  static constexpr std::string_view name = "batch_norm_apply";
  static constexpr size_t data_operands = 1;
  /// Whether the statistics are those of all ranks' samples.
  bool synchronized = false;

  void attributes(auto& visit) { visit("synchronized", synchronized); }
  [[nodiscard]] TensorType infer(TypeSpan operands) const { return operands[0]; }
  void gradient(Backward& back) const;
};

/// Operands: x, dy, statistics. Gives the gradients of the bias and of the weight.
struct CONVOY_EXPORT BatchNormSums {
  static constexpr std::string_view name = "batch_norm_sums";
  static constexpr Precision precision = Precision::follows_first;
  static constexpr size_t data_operands = 2;
  [[nodiscard]] Types infer(TypeSpan operands) const;
};

/// Operands: x, dy, statistics, weight, and the two results of BatchNormSums.
struct BatchNormInputGrad {
  static constexpr std::string_view name = "batch_norm_input_grad";
  static constexpr Precision precision = Precision::follows_first;
  static constexpr size_t data_operands = 2;
  [[nodiscard]] TensorType infer(TypeSpan operands) const { return operands[0]; }
};

using BatchNormOps = OpList<ChannelMoments, RankMoments, MergeMoments, FixedStatistics,
                            BatchNormApply, BatchNormSums, BatchNormInputGrad>;

/// The pixels of x [N, C] or [N, C, H, W]. In memory each is a row of C values.
inline int64_t pixels_of(const TensorType& x) {
  return x.rank() == 2 ? x.dim(0) : x.dim(0) * x.dim(2) * x.dim(3);
}

}  // namespace convoy::detail
