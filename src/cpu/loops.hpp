// The loops of plain kernels on the CPU; kernels/call.hpp describes them.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>

#include "cpu/gather.hpp"
#include "cpu/threads.hpp"
#include "cpu/vector_math.hpp"
#include "kernels/call.hpp"
#include "kernels/convert.hpp"

namespace convoy::detail::cpu {

/// Long sums are cut into this many pieces whatever the number of threads.
inline constexpr int64_t sum_pieces = 64;

template <bool Vectorized>
struct CpuLoops {
  template <class Body>
  static void for_each(const Call&, int64_t count, const Body& body) {
    share(count, 1, [&](int64_t begin, int64_t end) {
      const Body local = body;  // so that the compiler knows that stores cannot change it
      CONVOY_SIMD()
      for (int64_t i = begin; i < end; ++i) local(i);
    });
  }

  template <class Body>
  static void for_each(const Call&, const Extents& extents, const Body& body, int64_t cost = 1) {
    share(extents.n * extents.h * extents.w, extents.c * cost, [&](int64_t begin, int64_t end) {
      const Body local = body;
      const auto [samples, channels, height, width] = extents;
      Site at = extents.site(begin * channels);
      for (int64_t pixel = begin; pixel < end; ++pixel) {
        for (int64_t c = 0; c < channels; ++c)
          local(Site{at.n, c, at.i, at.j, pixel * channels + c});
        if (++at.j < width) continue;
        at.j = 0;
        if (++at.i < height) continue;
        at.i = 0;
        ++at.n;
      }
    });
  }

  template <size_t K, class Body>
  static void for_each(const Call&, const Walk<K>& walk, const Body& body) {
    share(walk.size, 1, [&](int64_t begin, int64_t end) {
      const Body local = body;
      const auto stride = walk.strides[0];
      for_row_pieces(walk, begin, end, [&](int64_t first, Walk<K>::Offsets start, int64_t length) {
        const auto along = [&](const auto& steps) {
          CONVOY_SIMD()
          for (int64_t i = 0; i < length; ++i) local(first + i, moved(start, steps, i));
        };
        // Loops with these constant steps are vectorized.
        using Steps = typename Walk<K>::Offsets;
        if constexpr (Vectorized && K == 2) {
          if (stride == Steps{1, 1}) return along(Steps{1, 1});
          if (stride == Steps{1, 0}) return along(Steps{1, 0});
          if (stride == Steps{0, 1}) return along(Steps{0, 1});
        }
        along(stride);
      });
    });
  }

  template <class To, class Function, class... From>
  static void map(const Call& call, int64_t count, To* y, const Function& function,
                  const From*... x) {
    for_each(call, count, [=](int64_t i) { y[i] = convert<To>(function(Compute<From>(x[i])...)); });
  }

  template <size_t K, class To, class Function, class... From>
  static void map(const Call& call, const Walk<K>& walk, To* y, const Function& function,
                  const From*... x) {
    if (walk.is_dense()) return map(call, walk.size, y, function, x...);
    if constexpr (std::is_same_v<Function, Unchanged> && std::is_same_v<To, uint32_t> &&
                  (std::is_same_v<From, uint32_t> && ...))
      return gather_words(walk, x..., y);
    [&]<size_t... I>(std::index_sequence<I...>) {
      for_each(call, walk, [=](int64_t i, Walk<K>::Offsets from) {
        y[i] = convert<To>(function(Compute<From>(x[from[I]])...));
      });
    }(std::index_sequence_for<From...>{});
  }

  template <class T, class ValueAt>
  static void fill(const Call& call, const Planes<T>& y, const ValueAt& value_at,
                   int64_t cost = 1) {
    const auto in_runs = [&]<int Width>(ChannelRun<Width>) {
      for_each(
          call, Extents{y.n, y.c / Width, y.h, y.w},
          [=](Site at) {
            const ChannelRun<Width> run{{at.n, at.c * Width, at.i, at.j, at.index * Width}};
            std::ranges::transform(value_at(run).values, y.data + run.index,
                                   [](auto value) { return T(value); });
          },
          cost * Width);
    };
    y.c % 8 == 0 ? in_runs(ChannelRun<8>{}) : in_runs(ChannelRun<1>{});
  }

  template <class Sum, class Term, class Finish>
  static void reduce(const Call&, int64_t outputs, int64_t length, const Term& term,
                     const Finish& finish) {
    const auto sum_of = [&](int64_t output, int64_t begin, int64_t end) {
      Sum sum{};
      for (int64_t k = begin; k < end; ++k) sum = sum + term(output, k);
      return sum;
    };
    if (outputs >= sum_pieces || length < 64 * sum_pieces) {
      share(outputs, 4 * length, [&](int64_t begin, int64_t end) {
        for (int64_t output = begin; output < end; ++output) {
          finish(output, sum_of(output, 0, length));
        }
      });
      return;
    }
    for (int64_t output = 0; output < outputs; ++output) {
      std::array<Sum, sum_pieces> pieces{};
      share(sum_pieces, length, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          pieces[i] = sum_of(output, length * i / sum_pieces, length * (i + 1) / sum_pieces);
        }
      });
      finish(output, std::accumulate(pieces.begin(), pieces.end(), Sum{}));
    }
  }

  template <class ItemAt, class Body>
  static void for_each_span(const Call&, size_t count, const ItemAt& item_at, const Body& body) {
    share_spans(count, item_at, [&](int64_t, const auto& item, Span span) { body(item, span); });
  }

  template <class ItemAt, class Term, class Finish>
  static void sum_spans(const Call&, size_t count, const ItemAt& item_at, const Term& term,
                        const Finish& finish) {
    std::array<double, sum_pieces> pieces{};
    share_spans(count, item_at, [&](int64_t piece, const auto& item, Span span) {
      pieces[piece] += term(item, span);
    });
    finish(std::accumulate(pieces.begin(), pieces.end(), 0.0));
  }

 private:
  template <size_t K>
  static std::array<int64_t, K> moved(std::array<int64_t, K> offsets,
                                      const std::array<int64_t, K>& steps, int64_t count) {
    for (size_t k = 0; k < K; ++k) offsets[k] += count * steps[k];
    return offsets;
  }

  template <class Body>
  static void share(int64_t count, int64_t cost, const Body& body) {
    if constexpr (Vectorized) {
      vectorized_for(count, cost, body);
    } else {
      parallel_for(count, cost, body);
    }
  }

  /// Each piece owns the same fraction of every tensor, in chunks short enough to sum in float.
  template <class ItemAt, class Body>
  static void share_spans(size_t count, const ItemAt& item_at, const Body& body) {
    constexpr int64_t chunk = 2048;
    int64_t total = 0;
    for (size_t k = 0; k < count; ++k) total += item_at(k).size;
    vectorized_for(sum_pieces, total / sum_pieces, [&](int64_t begin, int64_t end) {
      for (size_t k = 0; k < count; ++k) {
        const auto item = item_at(k);
        const int64_t chunks = ceil_div(item.size, chunk);
        for (int64_t piece = begin; piece < end; ++piece) {
          for (int64_t i = chunks * piece / sum_pieces; i < chunks * (piece + 1) / sum_pieces;
               ++i) {
            body(piece, item, Span{i * chunk, std::min((i + 1) * chunk, item.size), 1});
          }
        }
      }
    });
  }
};

struct PlainDevice {
  /// Only float32 is worth compiling twice.
  template <class T>
  using Loops = CpuLoops<std::is_same_v<T, float>>;
  static constexpr int64_t scratch_bytes = 0;
  static constexpr bool has_bfloat16 = false;
};

}  // namespace convoy::detail::cpu
