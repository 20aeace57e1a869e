// Depthwise convolution and max pooling. The results for a few neighbouring pixels and one vector
// of channels stay in registers, so each input is loaded once for all the windows that hold it.
#include "cpu/vector/floats.hpp"
#include "ops/scalar_math.hpp"

namespace convoy::detail::cpu::CONVOY_ISA {
namespace {

constexpr int pixels_at_once = 8;

template <int Pixels>
using Sums = std::array<Floats, Pixels>;

/// One row of the windows, whose taps are neighbours and which lie Stride pixels apart.
template <int Taps, int Stride>
struct KnownRow {
  template <int Pixels>
  static void add(Sums<Pixels>& sums, const WindowLine& line, const float* x, const float* w) {
    std::array<Floats, Taps> taps;
    CONVOY_UNROLL
    for (int t = 0; t < Taps; ++t) taps[t] = Whole::load(w + t * line.filters.row_step);
    [&]<int... I>(std::integer_sequence<int, I...>) {
      (add_input<I>(sums, taps, Whole::load(std::exchange(x, x + line.tap_step))), ...);
    }(std::make_integer_sequence<int, (Pixels - 1) * Stride + Taps>{});
  }

  template <int Place, size_t Pixels>
  static void add_input(std::array<Floats, Pixels>& sums, const std::array<Floats, Taps>& taps,
                        Floats input) {
    CONVOY_UNROLL
    for (int t = Place % Stride; t < Taps; t += Stride) {
      if (t <= Place && (Place - t) / Stride < int{Pixels})
        sums[(Place - t) / Stride] += input * taps[t];
    }
  }
};

struct AnyRow {
  template <int Pixels>
  static void add(Sums<Pixels>& sums, const WindowLine& line, const float* x, const float* w) {
    for (int64_t t = 0; t < line.taps; ++t, x += line.tap_step, w += line.filters.row_step) {
      CONVOY_UNROLL
      for (int p = 0; p < Pixels; ++p)
        sums[p] += Whole::load(x + p * line.window_step) * Whole::load(w);
    }
  }
};

template <class Row, int Pixels>
[[gnu::flatten, gnu::noinline]] void convolve_pixels(const WindowLine& given, int64_t begin,
                                                     int64_t end) {
  const WindowLine line = given;
  for (int64_t pixel = begin; pixel < end; pixel += Pixels) {
    const float* panel = line.filters.data;
    int64_t column = line.first_column;
    for (int64_t channel = 0; channel < line.channels; channel += lanes, column += lanes) {
      if (column == line.filters.width) {
        panel += line.filters.panel_step;
        column = 0;
      }
      Sums<Pixels> sums;
      CONVOY_UNROLL
      for (int p = 0; p < Pixels; ++p) sums[p] = Floats{};
      const float* x = line.x + pixel * line.window_step + channel;
      const float* w = panel + column;
      for (int64_t row = 0; row < line.rows; ++row) {
        Row::template add<Pixels>(sums, line, x, w);
        x += line.row_step;
        w += line.taps * line.filters.row_step;
      }
      const Floats scale = Whole::load(line.y.scale + channel);
      const Floats bias = Whole::load(line.y.bias + channel);
      CONVOY_UNROLL
      for (int p = 0; p < Pixels; ++p) sums[p] = sums[p] * scale + bias;
      if (line.y.rectifies) {
        CONVOY_UNROLL
        for (int p = 0; p < Pixels; ++p) sums[p] = at_most(at_least(sums[p], 0), line.y.ceiling);
      }
      float* y = line.y.data + pixel * line.y_step + channel;
      CONVOY_UNROLL
      for (int p = 0; p < Pixels; ++p, y += line.y_step) Whole::store(y, sums[p]);
    }
  }
}

/// A NaN wins.
Floats larger(Floats value, Floats best) {
  // All its bits are set where the comparison holds, which is a NaN too.
  return bits_as<Floats>(bits_as<Integers>(greater(value, best)) | is_nan(value));
}

template <class Row>
void convolve_line(const WindowLine& line) {
  for_tile_sizes<pixels_at_once>(line.pixels, [&](auto pixels, int64_t begin, int64_t end) {
    convolve_pixels<Row, pixels>(line, begin, end);
  });
}

template <int Pixels>
[[gnu::flatten]] void pool_pixels(const WindowLine& given, int64_t begin, int64_t end) {
  const WindowLine line = given;
  for (int64_t pixel = begin; pixel < end; pixel += Pixels) {
    for (int64_t channel = 0; channel < line.channels; channel += lanes) {
      Sums<Pixels> best;
      CONVOY_UNROLL
      for (int p = 0; p < Pixels; ++p) best[p] = Floats{} - __builtin_inff();
      for (int64_t row = 0; row < line.rows; ++row) {
        const float* x = line.x + pixel * line.window_step + row * line.row_step + channel;
        for (int64_t t = 0; t < line.taps; ++t, x += line.tap_step) {
          CONVOY_UNROLL
          for (int p = 0; p < Pixels; ++p)
            best[p] = larger(Whole::load(x + p * line.window_step), best[p]);
        }
      }
      CONVOY_UNROLL
      for (int p = 0; p < Pixels; ++p)
        Whole::store(line.y.data + (pixel + p) * line.y_step + channel, best[p]);
    }
  }
}

}  // namespace

void depthwise(const WindowLine& line) {
  const auto is = [&](int taps, int stride) {
    return line.taps == taps && line.window_step == stride * line.tap_step;
  };
  if (is(3, 1)) return convolve_line<KnownRow<3, 1>>(line);
  if (is(3, 2)) return convolve_line<KnownRow<3, 2>>(line);
  if (is(5, 1)) return convolve_line<KnownRow<5, 1>>(line);
  if (is(5, 2)) return convolve_line<KnownRow<5, 2>>(line);
  if (is(7, 1)) return convolve_line<KnownRow<7, 1>>(line);
  convolve_line<AnyRow>(line);
}

void max_pool(const WindowLine& line) {
  for_tile_sizes<4>(line.pixels, [&](auto pixels, int64_t begin, int64_t end) {
    pool_pixels<pixels>(line, begin, end);
  });
}

}  // namespace convoy::detail::cpu::CONVOY_ISA
