// Sums over the ranks that share a batch. A sum is two nodes, so that other work can lie between
// them. Their kernels only pack and unpack; the plan adds the exchange.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

/// Packs any number of tensors into a flat bucket of their compute type, and begins its sum.
/// Only the first is differentiable, and the bucket's gradient is that of its first tensor.
struct StartSum {
  static constexpr std::string_view name = "start_sum";
  static constexpr Precision precision = Precision::any;
  /// Whether other work comes before its FinishSum.
  bool overlaps = false;

  void attributes(auto& visit) { visit("overlaps", overlaps); }
  [[nodiscard]] TensorType infer(TypeSpan operands) const;
  void gradient(Backward& back) const;
};

/// Waits for a bucket's sum, and cuts it into flat tensors.
struct FinishSum {
  static constexpr std::string_view name = "finish_sum";
  static constexpr Precision precision = Precision::any;
  std::vector<int64_t> sizes;

  void attributes(auto& visit) { visit("sizes", sizes); }
  [[nodiscard]] Types infer(const TensorType& bucket) const;
  void gradient(Backward& back, const Tensor& bucket, const Tensor& dy) const;
};

using CollectiveOps = OpList<StartSum, FinishSum>;

// The rest works inside a trace.

/// Sums that are under way, for tensors that come one by one.
class Buckets {
 public:
  /// Starts the sum of the tensors so far, if they are enough to be worth a collective.
  void add(const Tensor& tensor);
  /// The sum of each tensor, in the order of their adding.
  Tensors finish();

 private:
  void start_waiting(bool overlaps);

  Tensors tensors_;
  /// Each with the number of tensors that have been started up to its end.
  std::vector<std::pair<Tensor, size_t>> started_;
  int64_t waiting_bytes_ = 0;
};

/// In one collective.
Tensors sum_over_ranks(const Tensors& tensors);

/// The ranks' totals together, divided by their weights together; zero if there is no weight.
Tensor mean_over_ranks(const Tensor& total, const Tensor& weight);
Tensor mean_over_ranks(const Tensor& total, int64_t count);

/// For an operator that would need other ranks' samples.
[[noreturn]] void refuse_to_mix_samples(std::string_view op);

}  // namespace convoy::detail
