#include "plan/pointwise_terms.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "ops/chain.hpp"
#include "ops/convert.hpp"
#include "ops/linear.hpp"
#include "ops/reduce.hpp"
#include "ops/registry.hpp"
#include "ops/signs.hpp"
#include "ops/unary.hpp"

namespace convoy::detail {
namespace {

using Kind = Instruction::Kind;

/// Nothing unless the strides follow the order in which `work` is stored.
std::optional<Spread> spread_over(const Shape& work, const Dims& strides) {
  const int rank = static_cast<int>(work.size());
  Spread spread;
  int64_t passed = 1, dense = 1;
  for (int position = rank - 1; position >= 0; --position) {
    const int axis = stored_axis(rank, position);
    if (work[axis] == 1) continue;
    const bool varies = strides[axis] != 0;
    if (varies && strides[axis] != std::exchange(dense, dense * work[axis])) return std::nullopt;
    if (passed == 1) spread.varies_inside = varies;
    if (varies != spread.varies_at(passed)) spread.cuts.push_back(passed);
    passed *= work[axis];
  }
  return spread;
}

template <class... Formulas>
std::array<double, 2> parameters_of(const Op& op, OpList<Formulas...>) {
  std::array<double, 2> parameters{};
  const auto take = [&]<class Formula>(const Formula* formula) {
    static_assert(sizeof(Formula) <= sizeof(parameters));
    if (formula && !std::is_empty_v<Formula>) memcpy(&parameters, formula, sizeof(Formula));
  };
  (take(op.as<Formulas>()), ...);
  return parameters;
}

class Lowering {
 public:
  Lowering(const Graph& graph, const Node& node) : graph_(graph), node_(node) {}

  std::optional<Fragment> run(DType narrowest) && {
    if (is_among(node_.op, SignOps{})) return lower_signs();
    const auto suits = [&](ValueId value) {
      const TensorType& type = graph_.type(value);
      return (type.dtype == DType::f32 || type.dtype == narrowest) && type.size() > 0;
    };
    if (node_.inputs.empty() || !std::ranges::all_of(node_.inputs, suits) ||
        !std::ranges::all_of(node_.outputs, suits))
      return std::nullopt;
    const TensorType& x = graph_.type(node_.inputs[0]);
    const TensorType& y = graph_.type(node_.outputs[0]);
    work_ = y.size() < x.size() ? x.shape : y.shape;
    fragment_.size = std::max(x.size(), y.size());
    const bool is_lowered = fragment_.size > 1 && lower() && fits_ && fragment_.extents();
    return is_lowered ? std::optional(std::move(fragment_)) : std::nullopt;
  }

 private:
  /// The per-channel terms of a batch norm.
  struct Norm {
    int centred, inverse_deviation, inverse_count, scale;
  };

  bool lower() {
    const Op& op = node_.op;
    if (op.as<Convert>()) return give(add({.a = load(0)}));
    if (place_among(op, ForEachUnaryFormula<Unary>{}) >= 0) return give(apply(op, load(0)));
    if (place_among(op, Join<ForEachUnaryFormula<UnaryGrad>, BinaryOps>{}) >= 0) {
      const int a = load(0);
      return give(apply(op, a, load(1)));
    }
    if (const auto* sum = op.as<Sum>()) return lower_sum(*sum, false);
    if (const auto* mean = op.as<Mean>()) return lower_sum(*mean, true);
    if (const auto* chain = op.as<ChainForward>()) return !chain->pools() && lower_forward(*chain);
    if (const auto* chain = op.as<ChainSums>()) return !chain->pools() && lower_backward(*chain);
    const auto* chain = op.as<ChainInputGrad>();
    return chain && !chain->pools() && lower_backward(*chain);
  }

  Fragment lower_signs() {
    fragment_.size = graph_.type(node_.inputs[0]).size();
    const int first = load(0, {});
    if (node_.op.as<KeepSigns>()) {
      give(add({.a = first, .has_signs = true}));
    } else {
      const int signs = load(1, {});
      fragment_.terms[signs].instruction.has_signs = true;
      fragment_.terms[signs].is_exact = true;
      give(apply(UnaryGrad<Relu>{}, signs, first));
    }
    return std::move(fragment_);
  }

  bool lower_sum(const Reduction& op, bool averages) {
    const TensorType& x = graph_.type(node_.inputs[0]);
    const TensorType& y = graph_.type(node_.outputs[0]);
    const AxisSet reduced = op.reduced_axes(x);
    Dims strides{};
    for (int axis = 0, kept = 0; axis < x.rank(); ++axis) {
      if (!reduced[axis]) strides[axis] = y.strides()[kept];
      if (!reduced[axis] || op.keep_axes) ++kept;
    }
    if (y.size() == x.size()) return false;
    const Spread spread = checked(spread_over(work_, strides));
    const double scale = averages ? static_cast<double>(y.size()) / x.size() : 1;
    if (!spread.is_by_row() || !suits_row_sum(spread.cuts[0]))
      return give_sum(load(0), spread, scale);
    const int sum = add({.kind = Kind::row_sum, .a = load(0), .parameters = {scale}});
    fragment_.terms[sum].spread = spread;
    fragment_.yields.push_back({node_.outputs[0], sum, spread});
    return true;
  }

  bool lower_forward(const ChainForward& chain) {
    work_ = chain.shape;
    int y = mapped(chain, load(0), chain.first_parameter());
    if (chain.adds_residual) y = apply(Add{}, y, load(1));
    return give(chain.activation == Chain::Activation::none ? y
                                                            : apply(activation<Unary>(chain), y));
  }

  /// By the formulas of ChannelCorrection.
  bool lower_backward(const Chain& chain) {
    work_ = chain.shape;
    const size_t parameters = chain.rereads_input() ? 2 : 1;
    int g = load(0);
    const int z = chain.rereads_input() ? mapped(chain, load(1), parameters) : -1;
    if (chain.activation != Chain::Activation::none) g = apply(activation<UnaryGrad>(chain), z, g);
    if (node_.op.as<ChainSums>()) {
      give_sum(g, by_channel());
      return !norm_ ||
             give_sum(times(times(g, norm_->centred), norm_->inverse_deviation), by_channel());
    }
    if (!norm_) return give(g) && (chain.map == Chain::Map::none || give_sum(g, by_channel()));
    const int offset = times(load_channels(parameters + 3), norm_->inverse_count);
    const int tilt =
        times(times(load_channels(parameters + 4), norm_->inverse_deviation), norm_->inverse_count);
    const int tilted = times(norm_->centred, tilt);
    return give(times(norm_->scale, apply(Subtract{}, apply(Subtract{}, g, offset), tilted)));
  }

  int mapped(const Chain& chain, int x, size_t first) {
    if (chain.map == Chain::Map::none) return x;
    if (chain.map == Chain::Map::bias) return apply(Add{}, x, load_channels(first));
    constexpr int fields = 3;  // of Statistics
    Norm norm{apply(Subtract{}, x, load_channels(first, fields, 0)),
              load_channels(first, fields, 1), load_channels(first, fields, 2), 0};
    norm.scale = times(load_channels(first + 1), norm.inverse_deviation);
    norm_ = norm;
    const int scaled = times(norm.centred, norm.scale);
    return apply(Add{}, scaled, load_channels(first + 2));
  }

  template <template <class> class Wrap>
  static Op activation(const Chain& chain) {
    return chain.activation == Chain::Activation::relu ? Op(Wrap<Relu>{}) : Op(Wrap<Gelu>{});
  }

  Spread checked(const std::optional<Spread>& spread) {
    fits_ = fits_ && spread;
    return spread.value_or(Spread{});
  }
  Spread by_channel() { return checked(spread_over(work_, {0, 1})); }

  int add(const Instruction& instruction) {
    fragment_.terms.push_back({.instruction = instruction, .origin = &node_});
    return static_cast<int>(fragment_.terms.size()) - 1;
  }
  int load(size_t operand, const Spread& spread, int stride = 1, int offset = 0) {
    const int term = add({.kind = Kind::load, .stride = stride, .offset = offset});
    fragment_.terms[term] = {fragment_.terms[term].instruction, node_.inputs[operand], spread};
    // A maximum is found again among stored values. Computed anew, they would round otherwise.
    fragment_.terms[term].is_exact = node_.op.as<IsEqual>() != nullptr;
    return term;
  }
  int load(size_t operand) {
    const TensorType& type = graph_.type(node_.inputs[operand]);
    const Dims strides = broadcast_strides(type, static_cast<int>(work_.size()));
    // Borrowed memory need not be aligned.
    fits_ = fits_ && (type.is_native() || graph_.producer(node_.inputs[operand]));
    return load(operand, checked(spread_over(work_, strides)));
  }
  int load_channels(size_t operand, int stride = 1, int offset = 0) {
    return load(operand, by_channel(), stride, offset);
  }

  int apply(const Op& op, int a, int b = -1) {
    if (const int place = place_among(op, BinaryOps{}); place >= 0)
      return add({Kind::binary, place, a, b});
    if (b < 0) {
      const ForEachUnaryFormula<Unary> all;
      return add({Kind::unary, place_among(op, all), a, b, parameters_of(op, all)});
    }
    const ForEachUnaryFormula<UnaryGrad> all;
    return add({Kind::derivative, place_among(op, all), a, b, parameters_of(op, all)});
  }
  int times(int a, int b) { return apply(Multiply{}, a, b); }

  bool give(int term) {
    fragment_.yields.push_back({node_.outputs[fragment_.yields.size()], term});
    return true;
  }
  bool give_sum(int term, const Spread& spread, double scale = 1) {
    // The sum of one value is that value.
    fragment_.yields.push_back({node_.outputs[fragment_.yields.size()], term, spread,
                                !spread.is_full(), scale,
                                graph_.type(node_.inputs[0]).dtype == DType::bf16});
    return true;
  }

  const Graph& graph_;
  const Node& node_;
  Shape work_;
  Fragment fragment_;
  std::optional<Norm> norm_;
  bool fits_ = true;
};

}  // namespace

bool Spread::varies_at(int64_t distance) const {
  return varies_inside != ((std::ranges::upper_bound(cuts, distance) - cuts.begin()) % 2 == 1);
}

std::optional<std::array<int64_t, 3>> Fragment::extents() const {
  constexpr int64_t usual_channels = 128;
  std::set<int64_t> cuts;
  bool has_columns = false;
  const auto note = [&](const Spread& spread) {
    cuts.insert(spread.cuts.begin(), spread.cuts.end());
    has_columns = has_columns || (spread.varies_inside && !spread.cuts.empty());
  };
  for (const Term& term : terms) note(term.spread);
  for (const Yield& yield : yields) note(yield.spread);
  if (cuts.size() > 2) return std::nullopt;
  int64_t row = cuts.empty() ? size : *cuts.begin();
  int64_t sample = cuts.size() == 2 ? *cuts.rbegin() : size;
  // A run in which nothing is told apart is cut into rows of a length that suits the kernels.
  if (cuts.empty() || (cuts.size() == 1 && !has_columns && !suits_row_sum(row)))
    sample = std::exchange(row, std::gcd(row, usual_channels));
  if (sample % row != 0) return std::nullopt;

  for (const Term& term : terms) {
    if (term.instruction.kind == Kind::row_sum && term.spread.cuts[0] != row) return std::nullopt;
    if (term.instruction.has_signs && row % signs_in_byte != 0) return std::nullopt;
  }
  for (const Yield& yield : yields) {
    const bool keeps_pixels = yield.spread.varies_at(row);
    if (yield.is_sum == keeps_pixels) return std::nullopt;
  }
  const std::array extents{size / sample, sample / row, row};
  const bool is_countable =
      std::ranges::max(extents) <= most_fused_pixels && size / row <= most_fused_pixels;
  return is_countable ? std::optional(extents) : std::nullopt;
}

std::optional<Fragment> fragment_of(const Graph& graph, const Node& node, DType narrowest) {
  return Lowering(graph, node).run(narrowest);
}

}  // namespace convoy::detail
