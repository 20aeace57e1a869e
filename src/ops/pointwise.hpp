// Any elementwise work, with the sums beside it, as one pass over memory. Fusion makes this
// operator.
//
// Its elements are counted along three axes, outermost first. They are named for the usual case,
// but may stand for any runs of a tensor's axes. A row is the channels of one pixel.
#pragma once

#include <algorithm>
#include <numeric>

#include "graph/op.hpp"
#include "ops/binary.hpp"
#include "ops/unary_formulas.hpp"

namespace convoy::detail {

/// The axes along which a value differs, or which a result keeps.
struct Variation {
  bool samples = false, pixels = false, channels = false;

  static constexpr Variation full() { return {true, true, true}; }

  [[nodiscard]] bool is_full() const { return samples && pixels && channels; }
  friend bool operator==(const Variation&, const Variation&) = default;
  friend Variation operator|(Variation a, Variation b) {
    return {a.samples || b.samples, a.pixels || b.pixels, a.channels || b.channels};
  }
};

/// Computes one value, in float32, from earlier ones.
struct Instruction {
  enum class Kind : uint8_t {
    load,        ///< Every `stride`-th element of operand `index`, from `offset` on.
    unary,       ///< Of `a`, by the formula at `index` in UnaryFormulas.
    derivative,  ///< That formula's derivative at `a`, times `b`.
    binary,      ///< Of `a` and `b`, by the formula at `index` in BinaryOps.
    row_sum,     ///< The sum of `a` over a row, times the first parameter.
    copy,        ///< `a` itself. No finished program has one.
  };
  Kind kind = Kind::copy;
  int index = 0;
  /// The places of earlier instructions, or -1.
  int a = -1, b = -1;
  /// The bytes of a unary formula.
  std::array<double, 2> parameters{};
  int stride = 1, offset = 0;
  Variation varies = {};
  /// Whether it loads signs, as 0 or 1, or gives the value whose signs are stored.
  bool has_signs = false;

  friend bool operator==(const Instruction&, const Instruction&) = default;
};

struct CONVOY_EXPORT Pointwise {
  static constexpr std::string_view name = "pointwise";

  struct Result {
    /// The place of an instruction.
    int value;
    /// One that keeps the pixels is stored. Any other is the sum over the axes that it lacks.
    Variation kept;
    /// A factor for such a sum.
    double scale;
    /// Bytes hold the value's signs.
    TensorType type;
    /// Whether it is the sum of a tensor in bfloat16.
    bool has_narrow_terms = false;

    [[nodiscard]] bool is_sum() const { return !kept.pixels; }
  };

  int64_t samples = 1, pixels = 1, channels = 1;
  std::vector<Instruction> instructions;
  std::vector<Result> results;

  void attributes(auto& visit) {
    std::string program = listing();
    visit("program", program);
  }
  [[nodiscard]] Types infer(TypeSpan operands) const;

  [[nodiscard]] bool sums_rows() const;
  /// Whether it loads or stores any. A thread must then own a whole byte of them.
  [[nodiscard]] bool has_signs() const;
  /// The same work with rows of this length, if nothing in it depends on their present one.
  [[nodiscard]] std::optional<Pointwise> with_channels(int64_t count) const;
  /// Whether every load of the operand takes one element of it for each of the program's.
  [[nodiscard]] bool streams(size_t operand) const;
  /// The operands over which the first result may be written.
  [[nodiscard]] std::vector<size_t> reusable() const;
  [[nodiscard]] std::string listing() const;
  /// "add+silu+sum": each kind of work in it, once.
  [[nodiscard]] std::string summary() const;
};

/// The channels that one thread of a GPU takes.
constexpr int64_t pack_width_for(int64_t channels) { return std::gcd(channels, int64_t{8}); }

/// Whether a row is short enough for its sum to be used in the pass that takes it.
constexpr bool suits_row_sum(int64_t channels) {
  return channels / pack_width_for(channels) <= 256;
}

template <class Definition, class... Definitions>
constexpr int place_of(OpList<Definitions...>) {
  constexpr std::array names{Definitions::name...};
  return static_cast<int>(std::ranges::find(names, Definition::name) - names.begin());
}

/// The place of an operator in a list, or -1.
template <class... Definitions>
int place_among(const Op& op, OpList<Definitions...>) {
  constexpr std::array names{Definitions::name...};
  const auto found = std::ranges::find(names, op.name());
  return found == names.end() ? -1 : static_cast<int>(found - names.begin());
}

}  // namespace convoy::detail
