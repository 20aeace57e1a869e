// The kernels of cuda/products/compiled/depthwise.hpp. NVRTC alone compiles this, after a constant
// `form`.
#pragma once

#include "cuda/pointwise/program.cuh"

namespace convoy::detail::cuda {

constexpr int channels = form.channels, side = form.side, taps = form.taps(), down = form.down,
              up = form.up, width = form.width(), run = form.run(), span = form.span(),
              open_rows = form.open_rows(), lanes = form.lanes(), block_rows = form.rows();
constexpr int dilation = form.dilation;
constexpr bool flips = form.flips;

using Narrow = Pack<BFloat16, width>;
/// What one turn reads.
struct Rows {
  Narrow at[down][span];
};

inline int thread_in_block() { return threadIdx.y * lanes + threadIdx.x; }
inline int own_channel() { return (blockIdx.y * lanes + threadIdx.x) * width; }

/// Bit i says whether column `first + i` is one of `count`.
inline uint32_t existing_columns(int first, int count) {
  return (1U << min(max(count - first, 0), 16)) - 1 & ~0U << max(-first, 0);
}

struct Item {
  /// The target's rows; the turns that reach them; and the end of those that read any of the
  /// source.
  int top, bottom, first_turn, end_turn, end_of_reading;
  /// The pixels of its first column in the first row of its sample, and its columns that exist.
  int first_source, first_target;
  uint32_t source_columns, target_columns;
  int source_rows;

  Item() = default;
  Item(const SlidingWork& work, int item) {
    const auto [strip, across] = work.runs.divide(item);
    const auto [phase, strip_in_phase] = work.strips.divide(strip);
    const int sample = phase / dilation / dilation, y = phase / dilation % dilation,
              x = phase % dilation;
    source_rows = form.in_phase(work.source_height, y);
    top = strip_in_phase * work.strip_height;
    bottom = min(top + work.strip_height, form.in_phase(work.target_height, y));
    // A transposed item begins at an even column of the padded picture.
    const int left = across * run - work.left_padding % up;
    const int source_left =
        up == 1 ? left * down - work.left_padding : (left + work.left_padding) / 2 - side / 2;
    if constexpr (up == 1) {
      first_turn = max(top, work.top_padding / down);
      end_turn = bottom + open_rows - 1;
      end_of_reading = min(end_turn, (source_rows + work.top_padding + down - 1) / down);
    } else {
      first_turn = max(top + work.top_padding + 2 - side, 0) / 2;
      end_turn = (bottom + work.top_padding + 1) / 2;
      end_of_reading = min(end_turn, source_rows);
    }
    source_columns = existing_columns(source_left, form.in_phase(work.source_width, x));
    target_columns = existing_columns(left, form.in_phase(work.target_width, x));
    first_source =
        (sample * work.source_height + y) * work.source_width + x + source_left * dilation;
    first_target = (sample * work.target_height + y) * work.target_width + x + left * dilation;
  }

  bool owns_row(int row) const { return row >= top && row < bottom; }
  Pixel target(const SlidingWork& work, int row, int i) const {
    return {first_target + (row * work.target_width + i) * dilation,
            owns_row(row) && (target_columns >> i & 1) != 0};
  }
};

inline int first_item(const SlidingWork& work) {
  return own_channel() < channels ? blockIdx.x * block_rows + threadIdx.y : work.items;
}
inline int item_after(int item) { return item + gridDim.x * block_rows; }

/// Copies what a thread's turns read into slots of its own in shared memory, several turns ahead
/// and on into its next item. With dy, an item's turns begin at its top, and each also reads the
/// row of dy with its own number.
template <bool HasDy>
class TurnReader {
 public:
  struct Turn {
    Rows source;
    Narrow dy[run];
  };

  TurnReader(const SlidingWork& work, const BFloat16* source, const BFloat16* dy)
      : work_(work), source_(source + own_channel()), dy_(dy + own_channel()) {
    go_to(first_item(work));
  }

  static int first_turn(const Item& item) { return HasDy ? item.top : item.first_turn; }

  void begin() {
#pragma unroll 1
    for (int stage = 0; stage < stages; ++stage) start(stage);
  }

  Turn next() {
    wait_for_copies<stages - 1>();
    Turn turn;
#pragma unroll
    for (int i = 0; i < down * span; ++i) turn.source.at[i / span][i % span] = *slot(stage_, i);
#pragma unroll
    for (int i = 0; i < run && HasDy; ++i) turn.dy[i] = *slot(stage_, down * span + i);
    start(stage_);
    stage_ = stage_ + 1 == stages ? 0 : stage_ + 1;
    return turn;
  }

 private:
  static constexpr int slots = down * span + (HasDy ? run : 0);
  static constexpr int stages = slots * sizeof(Narrow) > 64 ? 3 : 4;

  static Narrow* slot(int stage, int i) {
    __shared__ Narrow all[stages][slots][SlidingForm::threads];
    return &all[stage][i][thread_in_block()];
  }

  /// An item under which there is only padding has no turn that reads.
  void go_to(int item) {
    for (index_ = item; index_ < work_.items; index_ = item_after(index_)) {
      item_ = Item(work_, index_);
      turn_ = first_turn(item_);
      if (turn_ < item_.end_of_reading) return;
    }
  }

  /// Zeros where a column's bit is not set.
  template <int Count>
  static void copy_row(int stage, int first_slot, const BFloat16* from, uint32_t columns) {
#pragma unroll
    for (int i = 0; i < Count; ++i)
      start_cached_copy<sizeof(Narrow)>(slot(stage, first_slot + i), from + i * dilation * channels,
                                        columns >> i & 1);
  }

  void start(int stage) {
    if (index_ < work_.items) {
#pragma unroll
      for (int which = 0; which < down; ++which) {
        const int row = up == 1 ? turn_ * down + which - work_.top_padding : turn_;
        copy_row<span>(
            stage, which * span,
            source_ + (item_.first_source + row * dilation * work_.source_width) * channels,
            unsigned(row) < unsigned(item_.source_rows) ? item_.source_columns : 0);
      }
      if (HasDy) {
        copy_row<run>(stage, down * span, dy_ + item_.target(work_, turn_, 0).place * channels,
                      turn_ < item_.bottom ? item_.target_columns : 0);
      }
      if (++turn_ == item_.end_of_reading) go_to(item_after(index_));
    }
    end_group_of_copies();
  }

  const SlidingWork& work_;
  const BFloat16 *source_, *dy_;
  Item item_;
  int index_, turn_, stage_ = 0;
};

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
inline void load_filters(const BFloat16* filters, float (&own)[taps][width]) {
  constexpr int in_lane = width * taps, in_block = lanes * in_lane;
  __shared__ Pack<float, 2> pairs[in_block / 2];
#pragma unroll
  for (int done = 0; done < in_block / 2; done += lanes * block_rows) {
    const int pair = done + thread_in_block(), at = blockIdx.y * in_block + 2 * pair;
    const auto narrow = Pack<BFloat16, 2>::load_or_zeros(filters + at, at < channels * taps);
    if (pair < in_block / 2) pairs[pair] = Pack<float, 2>::of([&](int k) { return narrow[k]; });
  }
  __syncthreads();
#pragma unroll
  for (int n = 0; n < in_lane; ++n)
    own[flips ? taps - 1 - n % taps : n % taps][n / taps] =
        pairs[threadIdx.x * (in_lane / 2) + n / 2][n % 2];
}

/// The forward pass, or the input's gradient. A round is the rows that a turn ends.
class SlidingPass : public PackOwner<width> {
 public:
  using Work = SlidingWork;
  static constexpr int threads = SlidingForm::threads, resident = form.resident(), depth = up * run;

  SlidingPass(const Work& work, void* const* operands)
      : work_(work),
        reader_(work, static_cast<const BFloat16*>(operands[0]), nullptr),
        weights_(static_cast<const BFloat16*>(operands[1])) {
    __shared__ Pack<float, width> scratch[threads];
    lane_ = threadIdx.x;
    row_ = threadIdx.y;
    lanes_ = lanes;
    rows_ = block_rows;
    part_ = blockIdx.x;
    parts_ = gridDim.x;
    channel_ = own_channel();
    channels_ = cuda::channels;
    has_channels_ = channel_ < channels_;
    scratch_ = scratch;
  }

  void begin(const auto&) {
    wait_for_operands();
    reader_.begin();
  }

  void for_rounds(const auto& prefetch, const auto& body) {
    float filters[taps][width];
    load_filters(weights_, filters);
#pragma unroll 1
    for (int index = first_item(work_); index < work_.items; index = item_after(index)) {
      const Item item(work_, index);
      using Sums = RowNumbers<open_rows>;
      Sums sums{};
      const auto take_turn = [&](int turn, const auto& multiply) {
        const int row = up == 1 ? turn - (open_rows - 1) : turn * up - work_.top_padding;
        const auto pixel = [&](int first, int i) {
          return item.target(work_, first + i / run, i % run);
        };
#pragma unroll
        for (int i = 0; i < depth; ++i) prefetch(pixel(row + 2 * up, i));
        // An epilogue's own loads start before the products do.
        if (!form.reads_more) multiply();
        if (form.reads_more || row + up > item.top) {
          body([&](int i) { return pixel(row, i); },
               [&](int i) {
                 if (form.reads_more && i == 0) multiply();
                 return Values<width>::of([&](int k) { return sums.at[i / run][i % run][k]; });
               });
        }
        sums = Sums::of([&](int open, int i, int k) {
          return open + up < open_rows ? sums.at[(open + up) % open_rows][i][k] : 0.0F;
        });
      };
      // In a loop without a branch around them, the products also move the sums on for nothing.
      int turn = item.first_turn;
#pragma unroll 1
      for (; turn < item.end_of_reading; ++turn) {
        take_turn(turn, [&] {
          for_each_product(reader_.next().source, [&](int open, int i, int tap, int k, float x) {
            sums.at[open][i][k] += filters[tap][k] * x;
          });
        });
      }
#pragma unroll 1
      for (; turn < item.end_turn; ++turn) take_turn(turn, [] {});
    }
  }

 private:
  const Work& work_;
  TurnReader<false> reader_;
  const BFloat16* weights_;
};

/// Leaves the block's sums in its row of the partial sums, in the filters' own order.
inline void store_filter_sums(float* partials, const float (&own)[taps][width]) {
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
        partials[(int64_t{blockIdx.x} * channels + channel) * taps + u * side + column % side] =
            sum;
    }
  }
}

/// A thread slides down x as in the forward pass, and holds the open rows of dy in place of sums.
inline void sum_filter_grads(const SlidingWork& work, const BFloat16* all_dy, const BFloat16* x,
                             float* partials) {
  TurnReader<true> reader(work, x, all_dy);
  wait_for_operands();
  reader.begin();
  float sums[taps][width] = {};
#pragma unroll 1
  for (int index = first_item(work); index < work.items; index = item_after(index)) {
    const Item item(work, index);
    using Upstream = RowNumbers<open_rows>;
    Upstream dy{};
#pragma unroll 1
    for (int turn = reader.first_turn(item); turn < item.end_of_reading; ++turn) {
      const auto read = reader.next();
      dy = Upstream::of([&](int open, int i, int k) {
        return open + 1 < open_rows ? dy.at[(open + 1) % open_rows][i][k] : read.dy[i][k];
      });
      if (turn < item.first_turn) continue;
      for_each_product(read.source, [&](int open, int i, int tap, int k, float x) {
        sums[tap][k] += dy.at[open][i][k] * x;
      });
    }
  }
  store_filter_sums(partials, sums);
}

}  // namespace convoy::detail::cuda
