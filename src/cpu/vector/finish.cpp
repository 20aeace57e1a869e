// The last pass over a pipeline's tile. Several rows go side by side, step by step, since each step
// of an activation waits for the one before.
//
// In a mobile network, silu by the general formula takes a sixth of the time. The forms here take
// half as many operations, and are within 3e-7 of the larger of the result and 1.
#include "cpu/vector/codings.hpp"

namespace convoy::detail::cpu::CONVOY_ISA {
namespace {

/// A vector of each of some rows.
template <int Count>
struct Column {
  std::array<Floats, Count> of;

  template <class Formula, class... Others>
  [[nodiscard]] Column map(const Formula& formula, const Others&... others) const {
    Column result;
    CONVOY_UNROLL
    for (int i = 0; i < Count; ++i) result.of[i] = formula(of[i], others.of[i]...);
    return result;
  }
};

/// The coefficients begin with the highest power's.
template <int Count, class... Rest>
Column<Count> polynomial(const Column<Count>& x, float highest, Rest... rest) {
  Column<Count> sum = x.map([&](Floats) { return highest - Floats{}; });
  ((sum = sum.map([&](Floats s, Floats v) { return s * v + rest; }, x)), ...);
  return sum;
}

/// For t from -126 to 127. The polynomial is the minimax one for 2^f, from -1/2 to 1/2.
template <int Count>
Column<Count> two_to(const Column<Count>& t) {
  // Adding this leaves the nearest integer in the low bits.
  constexpr float shifter = 0x1.8p23F;
  const Column shifted = t.map([](Floats v) { return v + shifter; });
  const Column fraction = t.map([](Floats v, Floats s) { return v - (s - shifter); }, shifted);
  return polynomial(fraction, 0.00132647423F, 0.00967151798F, 0.0555073376F, 0.24022242F,
                    0.693146978F, 1.0F)
      .map(
          [](Floats p, Floats s) {
            return bits_as<Floats>(bits_as<Integers>(p) + (bits_as<Integers>(s) << 23));
          },
          shifted);
}

constexpr auto unchanged = [](const auto& x) { return x; };

constexpr auto fast_hardswish = [](const auto& x) {
  return x.map(
      [](Floats v) { return at_least(v, -3) * at_least(at_most(v * (1.0F / 6) + 0.5F, 1), 0); });
};

constexpr auto fast_silu = [](const auto& x) {
  const auto powers =
      two_to(x.map([](Floats v) { return at_least(at_most(v * -1.44269504F, 127), -100); }));
  return x.map([](Floats v, Floats power) { return v / (1 + power); }, powers);
};

/// x times the normal distribution is relu(x) - |x| q, where q is the tail beyond |x|. The
/// polynomial is a minimax one for the binary logarithm of q, up to 6.
constexpr auto fast_gelu = [](const auto& x) {
  const auto size =
      x.map([](Floats v) { return at_most(bits_as<Floats>(bits_as<Integers>(v) & INT32_MAX), 6); });
  const auto tail = two_to(polynomial(size, 2.38614799e-5F, -6.89340102e-4F, 7.82349973e-3F,
                                      -0.0530276584F, -0.459041521F, -1.15112184F, -1.0F));
  return x.map([](Floats v, Floats a, Floats q) { return at_least(v, 0) - a * q; }, size, tail);
};

template <int Count>
void finish_rows(const FloatRows& from, const auto& to, int64_t row, int64_t columns, float* sums,
                 const auto& combine, const auto& activate) {
  for_vectors(columns, [&](int64_t j, auto mover) {
    Column<Count> values;
    CONVOY_UNROLL
    for (int i = 0; i < Count; ++i)
      values.of[i] = combine(from.load(row + i, j, mover), row + i, j, mover);
    values = activate(values);
    CONVOY_UNROLL
    for (int i = 0; i < Count; ++i) to.store(row + i, j, values.of[i], mover);
    if (!sums) return;
    Floats sum = values.of[0];
    CONVOY_UNROLL
    for (int i = 1; i < Count; ++i) sum += values.of[i];
    Whole::store(sums + j, Whole::load(sums + j) + sum);
  });
}

[[gnu::flatten, gnu::noinline]] void finish_with(const Finishing& pass, const auto combine,
                                                 const auto activate) {
  constexpr int at_once = lanes == 16 ? 4 : 3;
  const FloatRows from = floats_in(pass.from);
  const int64_t rows = pass.rows, columns = pass.columns;
  float* const sums = pass.sums;
  with_coding(pass.to, [&](const auto to) {
    int64_t row = 0;
    for (; row + at_once <= rows; row += at_once)
      finish_rows<at_once>(from, to, row, columns, sums, combine, activate);
    for (; row < rows; ++row) finish_rows<1>(from, to, row, columns, sums, combine, activate);
  });
}

void finish_after(const Finishing& pass, const auto& combine) {
  if (pass.activation == Finishing::Activation::none) return finish_with(pass, combine, unchanged);
  finish_with(pass, combine, [low = pass.low, high = pass.high](const auto& x) {
    return x.map([&](Floats v) { return at_most(at_least(v, low), high); });
  });
}

}  // namespace

void finish(const Finishing& pass) {
  if (pass.combination != Finishing::Combination::none) {
    return with_coding(pass.other, [&](const auto other) {
      if (pass.combination == Finishing::Combination::add)
        return finish_after(pass, [other](Floats x, auto... at) { return x + other.load(at...); });
      finish_after(pass, [other](Floats x, auto... at) { return x * other.load(at...); });
    });
  }
  const auto alone = [](Floats x, auto...) { return x; };
  switch (pass.activation) {
    case Finishing::Activation::hardswish: return finish_with(pass, alone, fast_hardswish);
    case Finishing::Activation::silu: return finish_with(pass, alone, fast_silu);
    case Finishing::Activation::gelu: return finish_with(pass, alone, fast_gelu);
    default: return finish_after(pass, alone);
  }
}

}  // namespace convoy::detail::cpu::CONVOY_ISA
