// Depthwise convolution by square filters, at stride 1 or 2, in bfloat16. A thread owns a few
// channels (threadIdx.x) and holds their filters in registers. It takes one item after another
// (threadIdx.y): some columns of a strip of rows, down which it slides, reading each row once.
#pragma once

#include "cuda/divisor.hpp"
#include "cuda/pack.cuh"
#include "cuda/products/suppliers.hpp"
#include "cuda/sums.cuh"

namespace convoy::detail::cuda {

inline constexpr int sliding_threads = 128;

/// Each turn of a thread's loop reads `Down` rows of its source, and ends `Up` rows of its target.
/// So `Down` is the stride of a convolution, and `Up` that of a transposed one.
template <int Side, int Down, int Up>
struct SlidingForm {
  static constexpr int side = Side, down = Down, up = Up, taps = Side * Side;
  /// The channels of a thread, and the blocks for which a multiprocessor has registers.
  static constexpr int width = Side == 3 ? 4 : 2;
  static constexpr int resident = Side == 7 ? 2 : 3;
  /// The columns of an item in the target, and those that they read.
  static constexpr int run = 4 / Down;
  static constexpr int span = Up == 1 ? (run - 1) * Down + Side : (Side + 3) / 2;
  /// The rows of the target that one turn adds to.
  static constexpr int open_rows = (Side + Down - 1) / Down;

  using Values = Pack<BFloat16, width>;
  struct Rows {
    Values at[Down][span];
  };
};

struct SlidingSizes {
  int channels, source_height, source_width, target_height, target_width;
  int top_padding, left_padding;
  int items, strip_height;
  /// An item's sample, strip and columns.
  PixelGrid places;
};

/// Cuts the target into the strips that end soonest, for at most `most_blocks` along blockIdx.x.
template <class Form>
Grid share_out(SlidingSizes& sizes, int64_t samples, int64_t most_blocks) {
  constexpr int64_t multiprocessors = 132;  // fixed, so that sums have one order on every GPU
  const int64_t packs = sizes.channels / Form::width;
  const int64_t tiles = ceil_div(packs, warp_threads);
  const int64_t lanes = ceil_div(packs, tiles);
  const int64_t rows = sliding_threads / lanes;
  const int64_t blocks =
      std::clamp<int64_t>(multiprocessors * Form::resident / tiles, 1, most_blocks);
  const int64_t runs = ceil_div(sizes.target_width + sizes.left_padding % Form::up, Form::run);
  const auto items_of = [&](int64_t height) {
    return samples * ceil_div(sizes.target_height, height) * runs;
  };
  const auto turns = [&](int64_t height) {
    return ceil_div(items_of(height), blocks * rows) * (height + Form::open_rows + 1);
  };
  int64_t best = sizes.target_height;
  for (int64_t strips = 2; strips <= sizes.target_height; ++strips) {
    const int64_t height = ceil_div(sizes.target_height, strips);
    if (turns(height) < turns(best)) best = height;
  }
  sizes.strip_height = best;
  sizes.items = items_of(best);
  sizes.places = {ceil_div(sizes.target_height, best), runs};
  return {dim3(std::min(blocks, ceil_div(sizes.items, rows)), tiles), dim3(lanes, rows)};
}

template <class Form>
class SlidingItem {
 public:
  /// The target's rows and first column, and the turns that reach those rows.
  int top, bottom, left, first_turn, end_turn;

  __device__ SlidingItem(const SlidingSizes& sizes, int item, int channel) : sizes_(sizes) {
    const auto [sample, strip, run] = sizes.places.place(item);
    top = strip * sizes.strip_height;
    bottom = min(top + sizes.strip_height, sizes.target_height);
    // A transposed item begins at an even column of the padded picture.
    left = run * Form::run - sizes.left_padding % Form::up;
    if constexpr (Form::up == 1) {
      source_left_ = left * Form::down - sizes.left_padding;
      first_turn = top;
      end_turn = bottom + Form::open_rows - 1;
    } else {
      source_left_ = (left + sizes.left_padding) / 2 - Form::side / 2;
      first_turn = max(top + sizes.top_padding + 2 - Form::side, 0) / 2;
      end_turn = (bottom + sizes.top_padding + 1) / 2;
    }
    source_ = (sample * sizes.source_height * sizes.source_width + source_left_) * sizes.channels +
              channel;
    target_ = (sample * sizes.target_height * sizes.target_width + left) * sizes.channels + channel;
  }

  [[nodiscard]] __device__ int source_row(int turn, int which) const {
    return Form::up == 1 ? turn * Form::down + which - sizes_.top_padding : turn;
  }
  /// Of the first row that this turn adds to.
  [[nodiscard]] __device__ int target_row(int turn) const {
    return Form::up == 1 ? turn - (Form::open_rows - 1) : turn * Form::up - sizes_.top_padding;
  }
  [[nodiscard]] __device__ bool reads_anything(int turn) const {
    return source_row(turn, Form::down - 1) >= 0 && source_row(turn, 0) < sizes_.source_height;
  }

  /// Zeros in the padding. It also asks the cache for a later turn's rows.
  [[nodiscard]] __device__ typename Form::Rows read(const BFloat16* source, int turn) const {
    constexpr int ahead = 2;
    const int row_length = sizes_.source_width * sizes_.channels;
    const auto has_row = [&](int at, int row) {
      return at < end_turn && unsigned(row) < unsigned(sizes_.source_height);
    };
    typename Form::Rows rows;
#pragma unroll
    for (int which = 0; which < Form::down; ++which) {
      const int row = source_row(turn, which);
#pragma unroll
      for (int i = 0; i < Form::span; ++i) {
        const bool has_column = unsigned(source_left_ + i) < unsigned(sizes_.source_width);
        const BFloat16* at = source + (source_ + row * row_length + i * sizes_.channels);
        rows.at[which][i] = Form::Values::load_or_zeros(at, has_column && has_row(turn, row));
        const int own = i - Form::side / 2 / Form::up;
        if (Form::side < 7 && own >= 0 && own < 4 / Form::up && has_column &&
            has_row(turn + ahead, row + ahead * Form::down))
          prefetch(at + ahead * Form::down * row_length);
      }
    }
    return rows;
  }

  [[nodiscard]] __device__ bool owns(int row, int i) const {
    return row >= top && row < bottom && unsigned(left + i) < unsigned(sizes_.target_width);
  }
  [[nodiscard]] __device__ int in_target(int row, int i) const {
    return target_ + (row * sizes_.target_width + i) * sizes_.channels;
  }

 private:
  const SlidingSizes& sizes_;
  int source_left_, source_, target_;
};

template <class Form>
__device__ int sliding_channel() {
  return (blockIdx.y * blockDim.x + threadIdx.x) * Form::width;
}

template <class Form, class Visit>
__device__ void for_own_sliding_items(const SlidingSizes& sizes, const Visit& visit) {
  const int channel = sliding_channel<Form>();
#pragma unroll 1
  for (int item = blockIdx.x * blockDim.y + threadIdx.y;
       item < sizes.items && channel < sizes.channels; item += gridDim.x * blockDim.y)
    visit(SlidingItem<Form>(sizes, item, channel));
}

/// Calls `visit(open row, column of the run, tap, column of the span)` for each product that a
/// turn's row `which` is a factor of. The loops unroll, so all four are constants.
template <class Form, class Visit>
__device__ void for_each_product(int which, const Visit& visit) {
#pragma unroll
  for (int v = 0; v < Form::side; ++v) {
#pragma unroll
    for (int open = 0; open < Form::open_rows; ++open) {
      const int u = Form::up == 1 ? (Form::open_rows - 1 - open) * Form::down + which : open;
#pragma unroll
      for (int i = 0; i < Form::run; ++i) {
        const int scaled = Form::up == 1 ? i * Form::down + v : i - v + Form::side - 1;
        if (u < Form::side && scaled % Form::up == 0)
          visit(open, i, u * Form::side + v, scaled / Form::up);
      }
    }
  }
}

/// Calls `visit(form)` for a convolution that `suits_sliding_rows`. `MayTranspose` is for the
/// input's gradient.
template <bool MayTranspose, class Visit>
void visit_sliding_form(const ConvProblem& conv, const Visit& visit) {
  const auto with_side = [&]<int Side>(Constant<Side>) {
    if (conv.w.dim(2) != Side) return;
    if (conv.window.stride[0] == 1) return visit(SlidingForm<Side, 1, 1>{});
    if constexpr (MayTranspose) {
      if (conv.pass == ConvProblem::Pass::input_grad) return visit(SlidingForm<Side, 1, 2>{});
    }
    visit(SlidingForm<Side, 2, 1>{});
  };
  with_side(Constant<3>{});
  with_side(Constant<5>{});
  with_side(Constant<7>{});
}

inline SlidingSizes sliding_sizes(const TensorType& source, const TensorType& target,
                                  Size2 padding) {
  const auto side = [](const TensorType& type, int axis) {
    return static_cast<int>(type.dim(axis));
  };
  return {side(source, 1),
          side(source, 2),
          side(source, 3),
          side(target, 2),
          side(target, 3),
          static_cast<int>(padding[0]),
          static_cast<int>(padding[1]),
          0,
          0,
          {}};
}

}  // namespace convoy::detail::cuda
