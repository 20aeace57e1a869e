// The kernels of cuda/products/sliding_form.hpp. NVRTC alone compiles this, after a constant
// `form`.
#pragma once

#include "cuda/pack.cuh"
#include "ops/unary_formulas.hpp"

namespace convoy::detail::cuda {

constexpr int channels = form.channels, side = form.side, taps = form.taps(), down = form.down,
              up = form.up, width = form.width(), run = form.run(), span = form.span(),
              open_rows = form.open_rows(), lanes = form.lanes(), block_rows = form.rows();
constexpr bool flips = form.flips, adds_bias = form.adds_bias, rectifies = form.rectifies,
               gives_moments = form.gives_moments;

using Values = Pack<BFloat16, width>;
/// What one turn reads.
struct Rows {
  Values at[down][span];
};

inline int thread_in_block() { return threadIdx.y * lanes + threadIdx.x; }
inline int own_channel() { return (blockIdx.y * lanes + threadIdx.x) * width; }

/// Bit i says whether column `first + i` is one of `count`.
inline uint32_t existing_columns(int first, int count) {
  return (1U << min(max(count - first, 0), 16)) - 1 & ~0U << max(-first, 0);
}

class Item {
 public:
  /// The target's rows; the turns that reach them; and the end of those that read any of the
  /// source.
  int top, bottom, first_turn, end_turn, end_of_reading;

  Item(const SlidingPass& pass, int item) : pass_(pass) {
    const int sample = item / pass.runs / pass.strips;
    top = item / pass.runs % pass.strips * pass.strip_height;
    bottom = min(top + pass.strip_height, pass.target_height);
    // A transposed item begins at an even column of the padded picture.
    const int left = item % pass.runs * run - pass.left_padding % up;
    const int source_left =
        up == 1 ? left * down - pass.left_padding : (left + pass.left_padding) / 2 - side / 2;
    if constexpr (up == 1) {
      first_turn = max(top, pass.top_padding / down);
      end_turn = bottom + open_rows - 1;
      end_of_reading = min(end_turn, (pass.source_height + pass.top_padding + down - 1) / down);
    } else {
      first_turn = max(top + pass.top_padding + 2 - side, 0) / 2;
      end_turn = (bottom + pass.top_padding + 1) / 2;
      end_of_reading = min(end_turn, pass.source_height);
    }
    source_columns_ = existing_columns(source_left, pass.source_width);
    target_columns_ = existing_columns(left, pass.target_width);
    source_ =
        pass.source + ((sample * pass.source_height * pass.source_width + source_left) * channels +
                       own_channel());
    target_ = pass.target +
              ((sample * pass.target_height * pass.target_width + left) * channels + own_channel());
  }

  /// Of the first row that this turn adds to.
  int target_row(int turn) const {
    return up == 1 ? turn - (open_rows - 1) : turn * up - pass_.top_padding;
  }
  bool owns_row(int row) const { return row >= top && row < bottom; }
  bool owns_column(int i) const { return target_columns_ >> i & 1; }
  BFloat16* target(int row) const { return target_ + row * (pass_.target_width * channels); }

  /// Leaves the columns of the padding as they are. It also asks the cache for a later turn's rows.
  void read(Rows& rows, int turn) const {
    constexpr int ahead = 2;
    const int row_length = pass_.source_width * channels, last = pass_.source_height - 1;
#pragma unroll
    for (int which = 0; which < down; ++which) {
      const int row = up == 1 ? turn * down + which - pass_.top_padding : turn;
      // With one row a turn, no turn that reads the padding multiplies.
      const bool is_padding = down > 1 && unsigned(row) > unsigned(last);
      const BFloat16* now = source_ + min(max(row, 0), last) * row_length;
#pragma unroll
      for (int i = 0; i < span; ++i) {
        if (source_columns_ >> i & 1) rows.at[which][i] = Values::load(now + i * channels);
        const int own = i - side / 2 / up;
        if (own >= 0 && own < 4 / up) prefetch(now + ahead * down * row_length + i * channels);
      }
      if (!is_padding) continue;
#pragma unroll
      for (Values& values : rows.at[which]) values = {};
    }
  }

 private:
  const SlidingPass& pass_;
  uint32_t source_columns_, target_columns_;
  const BFloat16* source_;
  BFloat16* target_;
};

template <class Visit>
void for_own_items(const SlidingPass& pass, const Visit& visit) {
  if (own_channel() >= channels) return;
#pragma unroll 1
  for (int item = blockIdx.x * block_rows + threadIdx.y; item < pass.items;
       item += gridDim.x * block_rows)
    visit(Item(pass, item));
}

/// Calls `visit(open row, column of the run, tap, channel, source's value)` for each product of a
/// turn. The loops unroll, so the first four are constants.
template <class Visit>
void for_each_product(const Rows& rows, const Visit& visit) {
#pragma unroll
  for (int n = 0; n < down * side * open_rows; ++n) {
    const int which = n / open_rows / side, v = n / open_rows % side, open = n % open_rows;
    const int u = up == 1 ? (open_rows - 1 - open) * down + which : open;
#pragma unroll
    for (int m = 0; m < width * run; ++m) {
      const int k = m / run, i = m % run;
      const int scaled = up == 1 ? i * down + v : i - v + side - 1;
      if (u < side && scaled % up == 0)
        visit(open, i, u * side + v, k, rows.at[which][scaled / up][k]);
    }
  }
}

/// A thread's numbers for some rows of an item.
template <int Count>
struct RowNumbers {
  float at[Count][run][width];

  template <class ValueAt>
  static RowNumbers of(const ValueAt& value_at) {
    RowNumbers numbers;
#pragma unroll
    for (int n = 0; n < Count * run * width; ++n) {
      const int row = n / width / run, i = n / width % run, k = n % width;
      numbers.at[row][i][k] = value_at(row, i, k);
    }
    return numbers;
  }
};

/// Through shared memory, since each thread's filters are a run of their own. They are widened on
/// the way in, or the compiler would do that again in every turn.
inline void load_filters(const SlidingPass& pass, float (&own)[taps][width]) {
  constexpr int in_lane = width * taps, in_block = lanes * in_lane;
  __shared__ Pack<float, 2> pairs[in_block / 2];
#pragma unroll
  for (int done = 0; done < in_block / 2; done += lanes * block_rows) {
    const int pair = done + thread_in_block(), at = blockIdx.y * in_block + 2 * pair;
    const auto narrow = Pack<BFloat16, 2>::load_or_zeros(pass.filters + at, at < channels * taps);
    if (pair < in_block / 2) pairs[pair] = Pack<float, 2>::of([&](int k) { return narrow[k]; });
  }
  __syncthreads();
#pragma unroll
  for (int n = 0; n < in_lane; ++n)
    own[flips ? taps - 1 - n % taps : n % taps][n / taps] =
        pairs[threadIdx.x * (in_lane / 2) + n / 2][n % 2];
}

/// The values have eight bits, so their mean cannot dwarf their spread, and needs no pivot.
struct RunningMoments {
  float count = 0, sums[width] = {}, squares[width] = {};

  void add(const float (&values)[width]) {
    count += 1;
#pragma unroll
    for (int k = 0; k < width; ++k) {
      sums[k] += values[k];
      squares[k] += values[k] * values[k];
    }
  }

  /// A block's values are one part of the moments. Parts beyond the blocks are empty.
  void store(const SlidingPass& pass) const {
    __shared__ float table[3][block_rows][lanes * width];
#pragma unroll
    for (int k = 0; k < width; ++k) {
      table[0][threadIdx.y][threadIdx.x * width + k] = count;
      table[1][threadIdx.y][threadIdx.x * width + k] = sums[k];
      table[2][threadIdx.y][threadIdx.x * width + k] = squares[k];
    }
    __syncthreads();
    const int column = thread_in_block(), channel = blockIdx.y * lanes * width + column;
    if (column >= lanes * width || channel >= channels) return;
    double totals[3] = {};
#pragma unroll 4
    for (int row = 0; row < block_rows; ++row) {
#pragma unroll
      for (int i = 0; i < 3; ++i) totals[i] += table[i][row][column];
    }
    const Moments moments = Moments::around(0, totals[0], totals[1], totals[2]);
    for (int part = blockIdx.x; part < pass.parts; part += gridDim.x)
      pass.moments[part * channels + channel] = part == blockIdx.x ? moments : Moments{};
  }
};

/// The forward pass, or the input's gradient.
inline void convolve(const SlidingPass& pass) {
  wait_for_operands();
  const auto bias = Pack<float, width>::load_or_zeros(pass.bias + own_channel(),
                                                      adds_bias && own_channel() < channels);
  float filters[taps][width];
  load_filters(pass, filters);
  RunningMoments moments;

  for_own_items(pass, [&](const Item& item) {
    using Sums = RowNumbers<open_rows>;
    Sums sums = Sums::of([&](int, int, int k) { return bias[k]; });
    const auto end_rows = [&](int turn) {
#pragma unroll
      for (int open = 0; open < up; ++open) {
        const int row = item.target_row(turn) + open;
        if (!item.owns_row(row)) continue;
        BFloat16* target = item.target(row);
#pragma unroll
        for (int i = 0; i < run; ++i) {
          const float(&ended)[width] = sums.at[open][i];
          if (!item.owns_column(i)) continue;
          Values::of([&](int k) {
            return rectifies ? Relu{}.value(ended[k]) : ended[k];
          }).store(target + i * channels);
          if (gives_moments) moments.add(ended);
        }
      }
      sums = Sums::of([&](int open, int i, int k) {
        return open + up < open_rows ? sums.at[(open + up) % open_rows][i][k] : bias[k];
      });
    };
    Rows next{};
    item.read(next, item.first_turn);
    int turn = item.first_turn;
#pragma unroll 1
    for (; turn < item.end_of_reading; ++turn) {
      const Rows rows = next;
      item.read(next, turn + 1);
      for_each_product(rows, [&](int open, int i, int tap, int k, float x) {
        sums.at[open][i][k] += filters[tap][k] * x;
      });
      end_rows(turn);
    }
#pragma unroll 1
    for (; turn < item.end_turn; ++turn) end_rows(turn);
  });
  if (gives_moments) moments.store(pass);
}

/// Leaves the block's sums in its row of the partial sums, in the filters' own order.
inline void store_filter_sums(const SlidingPass& pass, const float (&own)[taps][width]) {
  constexpr int in_thread = width * side, columns = lanes * in_thread;
  __shared__ float table[block_rows * columns];
#pragma unroll
  for (int u = 0; u < side; ++u) {
    __syncthreads();
#pragma unroll
    for (int n = 0; n < in_thread; ++n)
      table[thread_in_block() * in_thread + n] = own[u * side + n % side][n / side];
    __syncthreads();
#pragma unroll 1
    for (int column = thread_in_block(); column < columns; column += lanes * block_rows) {
      float sum = 0;
#pragma unroll 8
      for (int row = 0; row < block_rows; ++row) sum += table[row * columns + column];
      const int channel = blockIdx.y * lanes * width + column / side;
      if (channel < channels)
        pass.partials[(int64_t{blockIdx.x} * channels + channel) * taps + u * side +
                      column % side] = sum;
    }
  }
}

/// A thread slides down x as in the forward pass, and holds the open rows of dy in place of sums.
inline void sum_filter_grads(const SlidingPass& pass) {
  wait_for_operands();
  float sums[taps][width] = {};
  for_own_items(pass, [&](const Item& item) {
    const auto read_dy = [&](int row, int i) {
      return Values::load_or_zeros(item.target(row) + i * channels,
                                   item.owns_row(row) && item.owns_column(i));
    };
    Rows next{};
    item.read(next, item.first_turn);
    // A turn opens the row of its own number.
    using Upstream = RowNumbers<open_rows>;
    Upstream dy = Upstream::of([&](int open, int i, int k) {
      return read_dy(item.target_row(item.first_turn) + open, i)[k];
    });
#pragma unroll 1
    for (int turn = item.first_turn + 1; turn <= item.end_of_reading; ++turn) {
      const Rows rows = next;
      item.read(next, turn);
      Values opened[run];
#pragma unroll
      for (int i = 0; i < run; ++i) {
        opened[i] = read_dy(turn, i);
        prefetch(item.target(turn + 2) + i * channels);
      }
      for_each_product(rows, [&](int open, int i, int tap, int k, float x) {
        sums[tap][k] += dy.at[open][i][k] * x;
      });
      dy = Upstream::of([&](int open, int i, int k) {
        return open + 1 < open_rows ? dy.at[(open + 1) % open_rows][i][k] : opened[i][k];
      });
    }
  });
  store_filter_sums(pass, sums);
}

}  // namespace convoy::detail::cuda
