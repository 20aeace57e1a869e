// Winograd's transforms, for 4x4 outputs of a 3x3 filter and 2x2 outputs of a 5x5 one.
//
// Along one axis, a filter or the outputs' gradient is a polynomial, which is evaluated at 0, a,
// -a, b, -b and infinity. The inputs go through the transpose of the interpolation at those points,
// and the sums of the products through the transpose of an evaluation.
#include "cpu/vector/floats.hpp"

namespace convoy::detail::cpu::CONVOY_ISA {
namespace {

// These lose less to rounding than the usual 1 and 2, and their powers are exact.
constexpr float a = 0.625F;
constexpr float b = 1.5F;
constexpr int side = winograd_side;

template <size_t Length>
using Line = std::array<Floats, Length>;

constexpr std::array<float, 5> powers_of(float x) {
  return {1, x, x * x, x * x * x, x * x * x * x};
}
constexpr auto powers_of_a = powers_of(a);
constexpr auto powers_of_b = powers_of(b);

Line<side> spread(const Line<side>& d) {
  constexpr float aa = a * a;
  constexpr float bb = b * b;
  const Floats even_a = d[4] - bb * d[2];
  const Floats odd_a = d[3] - bb * d[1];
  const Floats even_b = d[4] - aa * d[2];
  const Floats odd_b = d[3] - aa * d[1];
  return {even_a - aa * (d[2] - bb * d[0]),
          even_a + a * odd_a,
          even_a - a * odd_a,
          even_b + b * odd_b,
          even_b - b * odd_b,
          d[5] - bb * d[3] - aa * odd_a};
}

/// The interpolation's denominators, which are left to the filters because those are fewest.
Line<side> scaled(const Line<side>& p) {
  constexpr float at_a = 1 / (2 * a * a * (a * a - b * b));
  constexpr float at_b = 1 / (2 * b * b * (b * b - a * a));
  return {p[0] * (1 / (a * a * b * b)), p[1] * at_a, p[2] * at_a, p[3] * at_b, p[4] * at_b, p[5]};
}

template <size_t Length>
Line<side> evaluate(const Line<Length>& terms) {
  // The sums of the even terms and of the odd ones, which lack one factor.
  std::array at_a{terms[0], terms[1]};
  std::array at_b = at_a;
  CONVOY_UNROLL
  for (size_t i = 2; i < Length; ++i) {
    at_a[i % 2] += powers_of_a[i - i % 2] * terms[i];
    at_b[i % 2] += powers_of_b[i - i % 2] * terms[i];
  }
  return {terms[0],
          at_a[0] + a * at_a[1],
          at_a[0] - a * at_a[1],
          at_b[0] + b * at_b[1],
          at_b[0] - b * at_b[1],
          terms[Length - 1]};
}

template <size_t Length>
Line<Length> gather(const Line<side>& p) {
  const std::array of_a{p[1] + p[2], p[1] - p[2]};
  const std::array of_b{p[3] + p[4], p[3] - p[4]};
  Line<Length> terms;
  CONVOY_UNROLL
  for (size_t i = 0; i < Length; ++i)
    terms[i] = powers_of_a[i] * of_a[i % 2] + powers_of_b[i] * of_b[i % 2];
  terms[0] += p[0];
  terms[Length - 1] += p[side - 1];
  return terms;
}

/// Applies `transform` down the columns of a square, and then along its rows.
template <int In, int Out>
void along_both_axes(const auto& load, const auto& transform, const auto& store) {
  std::array<Line<In>, Out> halfway;
  CONVOY_UNROLL
  for (int j = 0; j < In; ++j) {
    Line<In> column;
    CONVOY_UNROLL
    for (int i = 0; i < In; ++i) column[i] = load(i, j);
    const Line<Out> made = transform(column);
    CONVOY_UNROLL
    for (int i = 0; i < Out; ++i) halfway[i][j] = made[i];
  }
  CONVOY_UNROLL
  for (int i = 0; i < Out; ++i) {
    const Line<Out> made = transform(halfway[i]);
    CONVOY_UNROLL
    for (int j = 0; j < Out; ++j) store(i, j, made[j]);
  }
}

/// Stores the points in their order.
auto point_writer(float*& to, int64_t point_step) {
  return [&to, point_step](int, int, Floats value) {
    Whole::store(to, value);
    to += point_step;
  };
}

bool is_inside(const Square& square, int i, int j) {
  return (square.rows >> i & 1) != 0 && (square.columns >> j & 1) != 0;
}

template <int In, auto Transform>
[[gnu::flatten]] void from_pixels(const float* pixels, const Square& given, WritablePanels to,
                                  int64_t point_step) {
  const Square square = given;
  PanelCursor cursor(to);
  for_vectors(square.channels, [&](int64_t channel, auto mover) {
    const auto load = [&](int i, int j) {
      const int64_t at = square.offset + channel + i * square.row_step + j * square.pixel_step;
      return is_inside(square, i, j) ? mover.load(pixels + at) : Floats{};
    };
    float* point = cursor.next();
    along_both_axes<In, side>(
        load, [](const Line<In>& line) { return Transform(line); },
        point_writer(point, point_step));
  });
}

template <int Size>
[[gnu::flatten]] void from_filters(Matrix taps, int64_t rows, int64_t width, float* to,
                                   int64_t point_step) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < width; column += lanes) {
      float* point = to + row * width + column;
      along_both_axes<Size, side>(
          [&](int i, int j) { return Whole::load(taps.from(row, i * Size + j).data + column); },
          [](const Line<Size>& line) { return scaled(evaluate(line)); },
          point_writer(point, point_step));
    }
  }
}

template <int Out, bool Scales>
[[gnu::flatten]] void to_pixels(const float* points, int64_t point_step, const Square& given,
                                const Destination& destination) {
  const Square square = given;
  const auto deliver_all = [&](const Destination to) {
    for_vectors(square.channels, [&](int64_t channel, auto mover) {
      along_both_axes<side, Out>(
          [&](int i, int j) { return Whole::load(points + (i * side + j) * point_step + channel); },
          [](const Line<side>& line) { return gather<Out>(Scales ? scaled(line) : line); },
          [&](int i, int j, Floats value) {
            const int64_t at = square.offset + i * square.row_step + j * square.pixel_step;
            if (is_inside(square, i, j)) deliver_vector(value, to, at, channel, mover);
          });
    });
  };
  const auto [data, addend, bias, rectifies, mask, scale, ceiling] = destination;
  addend || bias || rectifies || mask ? deliver_all(destination) : deliver_all({data});
}

}  // namespace

template <int Size>
WinogradRoutines winograd_routines() {
  constexpr int outputs = side + 1 - Size;
  return {from_pixels<side, spread>, from_pixels<outputs, evaluate<outputs>>, from_filters<Size>,
          to_pixels<outputs, false>, to_pixels<Size, true>};
}

template WinogradRoutines winograd_routines<3>();
template WinogradRoutines winograd_routines<5>();

}  // namespace convoy::detail::cpu::CONVOY_ISA
