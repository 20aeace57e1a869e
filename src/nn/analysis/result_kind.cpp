#include "nn/analysis/result_kind.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "nn/analysis/axis_tracking.hpp"
#include "ops/batch_norm.hpp"
#include "ops/binary.hpp"
#include "ops/channel.hpp"
#include "ops/conv.hpp"
#include "ops/convert.hpp"
#include "ops/indexing.hpp"
#include "ops/linear.hpp"
#include "ops/normalization.hpp"
#include "ops/pooling.hpp"
#include "ops/random.hpp"
#include "ops/reduce.hpp"
#include "ops/registry.hpp"
#include "ops/sized.hpp"
#include "ops/unary.hpp"

namespace convoy::detail {
namespace {

/// How far a distribution's sum may be from 1, as it is after a clip that keeps a logarithm finite.
constexpr double sum_tolerance = 5e-5;

/// What is known of a value that depends on the data.
struct Meaning {
  enum class Form : uint8_t { numbers, logits, log_shares, shares, non_negative, labels };

  Form form = Form::numbers;
  /// Shares, which are not negative, always have it. Logits may lose it.
  std::optional<TrackedIndex> classes = {};
  /// What shares sum to, and what no non-negative value exceeds.
  double total = INFINITY;

  [[nodiscard]] bool is_logits() const { return form == Form::logits || form == Form::log_shares; }
  [[nodiscard]] bool is_shares() const { return form == Form::shares; }
  [[nodiscard]] bool is_non_negative() const { return is_shares() || form == Form::non_negative; }

  /// After something that keeps the values' range, but not their sum.
  [[nodiscard]] Meaning unnormalized() const {
    if (is_logits()) return {Form::logits, classes};
    return is_non_negative() ? Meaning{Form::non_negative, {}, total} : Meaning{};
  }
};
using Form = Meaning::Form;

Meaning at_most(double bound) { return {Form::non_negative, {}, bound}; }

TrackedIndex whole_axis(const TensorType& x, int64_t axis) {
  return {forward_axis(axis, x.rank()), x.dim(axis)};
}

Meaning after_line(Meaning x, double scale, double shift) {
  if (x.is_logits()) return x.unnormalized();
  if (!x.is_non_negative() || shift < 0) return {};
  if (scale < 0) return scale * x.total + shift >= 0 ? at_most(shift) : Meaning{};
  x.total = scale * x.total + shift * static_cast<double>(x.is_shares() ? x.classes->count : 1);
  return x;
}

Meaning after_clamp(const Meaning& x, const Clamp& clamp) {
  const double low = std::max(clamp.low, 0.0);
  if (x.is_shares() && low * static_cast<double>(x.classes->count) <= sum_tolerance * x.total &&
      clamp.high >= (1 - sum_tolerance) * x.total) {
    return x;
  }
  if (x.is_non_negative()) return at_most(std::min(std::max(x.total, low), clamp.high));
  return clamp.low >= 0 ? at_most(clamp.high) : Meaning{};
}

Meaning after_unary(const Op& op, const Meaning& x) {
  if (const auto* line = op.as<Unary<Affine>>()) return after_line(x, line->scale, line->shift);
  if (const auto* by = op.as<Unary<Quotient>>()) return after_line(x, 1 / by->divisor, 0);
  if (const auto* clamp = op.as<Unary<Clamp>>()) return after_clamp(x, *clamp);
  if (op.as<Unary<Log>>() && x.is_shares()) return {Form::log_shares, x.classes, x.total};
  if (op.as<Unary<Exp>>() && x.form == Form::log_shares) return {Form::shares, x.classes, x.total};
  if (is_among(op, OpList<Unary<Sigmoid>, Unary<HardSigmoid>>{})) return at_most(1);
  using NeverNegative =
      OpList<Unary<Exp>, Unary<Relu>, Unary<Softplus>, Unary<Square>, Unary<Sqrt>, Unary<Abs>>;
  return is_among(op, NeverNegative{}) ? at_most(INFINITY) : Meaning{};
}

/// Whether each result is a weighted mean of its operand's pixels.
bool averages_pixels(const Op& op) {
  if (const auto* pool = op.as<AvgPool>()) return pool->window.padding == Size2{0, 0};
  const Resampling* resampling = op.as<Resample>();
  if (const auto* sized = op.as<ResizeTo>()) resampling = &sized->resampling;
  return resampling && resampling->filter != Filter::bicubic &&
         resampling->alignment != Alignment::tf_crop_and_resize;
}

Meaning after_spatial(const Op& op, const Meaning& x, const TensorType& y) {
  if (x.is_logits()) return {Form::logits, whole_axis(y, 1)};
  const bool keeps_range = averages_pixels(op) || is_among(op, OpList<MaxPool, AdaptiveMaxPool>{});
  if (!keeps_range) return {};
  return averages_pixels(op) && x.classes == whole_axis(y, 1) ? x : x.unnormalized();
}

class MeaningFinder {
 public:
  explicit MeaningFinder(const Graph& graph) : graph_(graph) {
    meanings_[graph.inputs().front()] = {};
    for (const Node& node : graph.nodes()) {
      ValueIds data;
      for (const ValueId input :
           std::span(node.inputs).first(value_operands(node.op, node.inputs.size()))) {
        if (meanings_.contains(input)) data.push_back(input);
      }
      if (data.empty() || node.op.as<FullLike>()) continue;
      for (const ValueId output : node.outputs) meanings_[output] = {};
      meanings_[node.outputs.front()] = after(node, data);
    }
  }

  [[nodiscard]] Meaning of(ValueId value) const {
    return meanings_.contains(value) ? meanings_.at(value) : Meaning{};
  }

 private:
  /// `data` are the operands that depend on the data.
  [[nodiscard]] Meaning after(const Node& node, const ValueIds& data) const {
    const Op& op = node.op;
    const Meaning x = of(data.front());
    const TensorType& y = graph_.type(node.outputs.front());
    if (is_among(op, BinaryOps{})) return after_binary(node, data);
    if (op.as<Concat>()) return after_concat(node, data);
    if (data != ValueIds{node.inputs.front()}) return {};
    if (is_among(op, OpList<Conv2d, ConvTranspose2d, Matmul>{}))
      return x.is_shares() ? Meaning{} : Meaning{Form::logits, whole_axis(y, 1)};
    if (const auto* softmax = op.as<Softmax>())
      return {softmax->logarithm ? Form::log_shares : Form::shares, whole_axis(y, softmax->axis),
              1};
    if (op.as<ArgMax>()) return {Form::labels};
    if (is_among(op, OpList<Convert, Detach, Dropout, Unary<FakeQuantize>>{})) return x;
    // Batch norm after a convolution folds into it. After a linear layer, it ends an embedding.
    if (op.as<BiasAdd>() || (op.as<BatchNorm>() && y.rank() == 4))
      return x.is_logits() ? x.unnormalized() : Meaning{};
    if (is_rectified_classifier(node)) return x.unnormalized();
    if (is_among(op, ForEachUnaryFormula<Unary>{})) return after_unary(op, x);
    if (works_on_axes(op)) return after_moving(node, x);
    using Spatial =
        OpList<Resample, ResizeTo, AvgPool, MaxPool, AdaptiveMaxPool, Pad, PadTo, PixelShuffle>;
    return is_among(op, Spatial{}) ? after_spatial(op, x, y) : Meaning{};
  }

  /// SqueezeNet's logits pass a relu before they are pooled. So do a backbone's features, and only
  /// the name of the convolution tells them apart.
  [[nodiscard]] bool is_rectified_classifier(const Node& node) const {
    const ValueId x = node.inputs.front();
    return node.op.as<Unary<Relu>>() && of(x).is_logits() && graph_.type(x).rank() == 4 &&
           graph_.producer(x)->layer.starts_with("classifier");
  }

  [[nodiscard]] Meaning after_moving(const Node& node, Meaning x) const {
    const Op& op = node.op;
    const TensorType& from = graph_.type(node.inputs.front());
    const TensorType& y = graph_.type(node.outputs.front());
    if (op.as<Sum>() && !x.is_logits()) return x.is_non_negative() ? at_most(INFINITY) : Meaning{};
    if (op.as<Sum>() || op.as<Max>() || (op.as<Mean>() && x.is_logits())) x = x.unnormalized();
    if (!x.classes) return x;
    const TrackedIndex before = *x.classes;
    x.classes = index_after(op, from, y, before);
    if (x.classes) return x;
    // Some of the classes' logits are logits too.
    const auto axis = static_cast<int64_t>(before.axis);
    if (is_among(op, OpList<Slice, SliceTo, Take>{}) && before == whole_axis(from, axis))
      x.classes = whole_axis(y, axis);
    return x.unnormalized();
  }

  [[nodiscard]] Meaning after_concat(const Node& node, const ValueIds& data) const {
    const TensorType& y = graph_.type(node.outputs.front());
    const int64_t axis = node.op.as<Concat>()->axis;
    if (data != node.inputs) return {};
    if (data.size() == 2 && y.dim(axis) == 2 &&
        (is_complement(data[0], data[1]) || is_complement(data[1], data[0]))) {
      return {Form::shares, whole_axis(y, axis), 1};
    }
    const Meaning first = of(data.front());
    const auto is_alike = [&](ValueId part) {
      const Meaning other = of(part);
      return other.form == first.form && other.classes == first.classes &&
             other.total == first.total;
    };
    return std::ranges::all_of(data, is_alike) ? after_moving(node, first) : Meaning{};
  }

  /// Whether q is 1 - p, for a probability p.
  [[nodiscard]] bool is_complement(ValueId q, ValueId p) const {
    const Node* maker = graph_.producer(q);
    const auto* line = maker ? maker->op.as<Unary<Affine>>() : nullptr;
    return line && line->scale == -1 && line->shift == 1 && maker->inputs.front() == p &&
           of(p).is_non_negative() && of(p).total <= 1;
  }

  [[nodiscard]] Meaning after_binary(const Node& node, const ValueIds& data) const {
    const TensorType& y = graph_.type(node.outputs.front());
    const Meaning a = of(data.front());
    const Meaning b = of(data.back());
    if (graph_.type(data.front()).shape != y.shape) return {};
    if (data.size() == 1) return a.is_logits() && keeps_logits(node) ? a.unnormalized() : Meaning{};
    if (node.op.as<Divide>()) return after_division(data[0], data[1]);
    if (is_among(node.op, OpList<Add, Subtract>{}) && a.is_logits() && b.is_logits())
      return a.unnormalized();
    if (!node.op.as<Add>() || !a.is_non_negative() || !b.is_non_negative()) return {};
    const bool are_shares = a.is_shares() && b.is_shares() && a.classes == b.classes &&
                            graph_.type(data.back()).rank() == y.rank();
    return are_shares ? Meaning{Form::shares, a.classes, a.total + b.total}
                      : at_most(a.total + b.total);
  }

  /// For arithmetic with a constant: a bias, a temperature, or a batch norm written out. A factor
  /// for each number of a row rather gives a regression its units.
  [[nodiscard]] bool keeps_logits(const Node& node) const {
    if (is_among(node.op, OpList<Add, Subtract>{})) return true;
    const bool is_first = meanings_.contains(node.inputs[0]);
    const bool scales = node.op.as<Multiply>() || (node.op.as<Divide>() && is_first);
    return scales && (graph_.type(node.inputs[is_first ? 1 : 0]).size() == 1 ||
                      graph_.type(node.outputs.front()).rank() == 4);
  }

  /// Values that are divided by their own sum, as in a softmax that is written out.
  [[nodiscard]] Meaning after_division(ValueId dividend, ValueId divisor) const {
    const Node* maker = graph_.producer(divisor);
    const auto* sum = maker ? maker->op.as<Sum>() : nullptr;
    if (!sum || maker->inputs.front() != dividend || sum->axes.size() != 1 || !sum->keep_axes ||
        !of(dividend).is_non_negative()) {
      return {};
    }
    return {Form::shares, whole_axis(graph_.type(dividend), sum->axes.front()), 1};
  }

  const Graph& graph_;
  /// Constants have none.
  std::map<ValueId, Meaning> meanings_;
};

}  // namespace

ResultKind result_kind_of(const Graph& graph) {
  const ValueId output = graph.outputs().front();
  const TensorType& type = graph.type(output);
  const Meaning y = MeaningFinder(graph).of(output);
  const bool is_by_class = y.classes == whole_axis(type, 1);
  if (y.form == Form::labels) return ResultKind::labels;
  // The channels of a picture may have been shuffled into place by reshapes.
  if (y.is_logits() && (is_by_class || (type.rank() == 4 && y.form == Form::logits)))
    return ResultKind::logits;
  if (!y.is_non_negative() || !(y.total <= 1 + sum_tolerance)) return ResultKind::numbers;
  const bool sums_to_one = y.is_shares() && is_by_class && y.total >= 1 - sum_tolerance;
  return sums_to_one && type.dim(1) > 1 ? ResultKind::distribution : ResultKind::probabilities;
}

}  // namespace convoy::detail
