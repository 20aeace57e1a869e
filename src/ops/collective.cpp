#include "ops/collective.hpp"

#include <algorithm>
#include <cmath>

#include "convoy/ops.hpp"
#include "graph/trace.hpp"
#include "ops/checks.hpp"
#include "ops/convert.hpp"

namespace convoy::detail {
namespace {

Tensors finish_sum(const Tensor& bucket, std::span<const Tensor> packed) {
  FinishSum op;
  for (const Tensor& tensor : packed) op.sizes.push_back(tensor.size());
  Tensors sums = apply_all(op, {bucket});
  for (size_t i = 0; i < sums.size(); ++i) {
    Trace::current()->set_split(sums[i], false);
    sums[i] = apply_op(Alias{packed[i].shape()}, sums[i]);
  }
  return sums;
}

}  // namespace

TensorType StartSum::infer(TypeSpan operands) const {
  const DType dtype = compute_type(operands.front().dtype);
  int64_t size = 0;
  for (const TensorType& operand : operands) {
    require_float(operand, "input");
    if (compute_type(operand.dtype) != dtype) common_dtype(operands.front(), operand);
    size += operand.size();
  }
  return {dtype, {size}};
}

void StartSum::gradient(Backward& back) const {
  const Tensor& first = back.inputs().front();
  back.add(first, apply_op(Alias{first.shape()}, back.dy()));
}

Types FinishSum::infer(const TensorType& bucket) const {
  Types results;
  for (const int64_t size : sizes) results.emplace_back(bucket.dtype, Shape{size});
  return results;
}

/// Every rank has used the sum, so the gradient of each term is the sum of theirs.
void FinishSum::gradient(Backward& back, const Tensor& bucket, const Tensor& dy) const {
  back.add(bucket, back.dy_differs_by_rank() ? sum_over_ranks({dy}).front()
                                             : dy * Trace::current()->ranks().size());
}

void Buckets::add(const Tensor& tensor) {
  // A small first bucket starts the exchange early, and large ones pay the latency seldom.
  const int64_t enough_bytes = int64_t{1} << std::min<size_t>(20 + started_.size(), 24);
  const DType dtype = compute_type(tensor.dtype());
  if (!tensors_.empty() && compute_type(tensors_.back().dtype()) != dtype) start_waiting(true);
  tensors_.push_back(tensor);
  waiting_bytes_ += tensor.size() * bytes_of(dtype);
  if (waiting_bytes_ >= enough_bytes) start_waiting(true);
}

void Buckets::start_waiting(bool overlaps) {
  const Tensors waiting(tensors_.begin() + (started_.empty() ? 0 : started_.back().second),
                        tensors_.end());
  if (waiting.empty()) return;
  started_.emplace_back(apply_all(StartSum{overlaps}, waiting).front(), tensors_.size());
  waiting_bytes_ = 0;
}

Tensors Buckets::finish() {
  start_waiting(false);
  Tensors sums;
  for (const auto& [bucket, end] : started_) {
    const auto packed = std::span(tensors_).subspan(sums.size(), end - sums.size());
    std::ranges::copy(finish_sum(bucket, packed), std::back_inserter(sums));
  }
  return sums;
}

Tensors sum_over_ranks(const Tensors& tensors) {
  return finish_sum(apply_all(StartSum{}, tensors).front(), tensors);
}

Tensor mean_over_ranks(const Tensor& total, const Tensor& weight) {
  constexpr double least_weight = 1e-30;
  const Tensors sums = sum_over_ranks({total, weight});
  return sums[0] / clamp(sums[1], least_weight, INFINITY);
}

Tensor mean_over_ranks(const Tensor& total, int64_t count) {
  return mean_over_ranks(
      total, Tensor::full({}, static_cast<double>(count), total.dtype(), total.device()));
}

void refuse_to_mix_samples(std::string_view op) {
  refuse(op, "the batch is shared between ranks, so only sum and mean may work along its axis");
}

}  // namespace convoy::detail
