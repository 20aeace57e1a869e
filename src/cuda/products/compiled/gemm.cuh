// The kernel of cuda/products/compiled/gemm.hpp. NVRTC alone compiles this, after a constant `form`
// and `start_product`, which is the wgmma instruction for that many columns.
//
// A line of shared memory is eight chunks of 16 bytes. Chunk c of line l lies at place c ^ l % 8,
// which is the tensor cores' 128-byte swizzle.
#pragma once

#include "cuda/pointwise/program.cuh"
#include "cuda/products/compiled/wgmma.cuh"

namespace convoy::detail::cuda {

constexpr int block_threads = form.threads(), tile_rows = form.rows(), columns = form.columns,
              stages = form.stages, stage_bytes = form.stage_bytes(), piece = form.piece,
              result_pitch = form.result_pitch(), step_depth = GemmForm::step,
              line_bytes = GemmForm::line_bytes;
constexpr bool is_flat = form.is_flat, is_transposed = form.is_transposed;

inline uint64_t describe_matrix(const unsigned char* first) {
  return matrix_layout(line_bytes, 8 * line_bytes, step_depth * line_bytes) | matrix_at(first);
}

/// Copies a block's steps in their order. A thread owns one chunk in some lines of each.
class StepLoader {
 public:
  StepLoader(const GemmWork& work, void* const* operands, int group, int first_column)
      : gather_(work.gather),
        source_(static_cast<const BFloat16*>(operands[0]) + group * gather_.sources.value),
        filters_(static_cast<const BFloat16*>(operands[1]) +
                 group * gather_.targets * gather_.depth() +
                 first_column * (is_transposed ? 1 : gather_.depth())),
        columns_(min(work.span, gather_.targets - first_column)) {
    go_to(blockIdx.y);
  }

  /// After the last step, only ends an empty group of copies.
  void start(int stage) {
    if (tile_ * tile_rows < gather_.pixels) {
      unsigned char* to =
          stage_memory + stage * stage_bytes + line() * line_bytes + (chunk() ^ line() % 8) * 16;
      copy_source(to);
      to += tile_rows * line_bytes;
      is_transposed ? copy_transposed_filters(to) : copy_filters(to);
      place_ += step_depth;
      if (place_ >= gather_.depth()) go_to(tile_ + gridDim.y);
    }
    end_group_of_copies();
  }

 private:
  static constexpr int lines_at_once = block_threads / 8, own_rows = tile_rows / lines_at_once;

  static int line() { return threadIdx.x / 8; }
  static int chunk() { return threadIdx.x % 8; }

  void go_to(int tile) {
    tile_ = tile;
    place_ = 0;
#pragma unroll
    for (int i = 0; i < own_rows; ++i)
      windows_[i] = gather_.window<is_flat>(tile * tile_rows + i * lines_at_once + line(),
                                            gather_.source_channels());
  }

  /// The first cache helps where neighbouring copies share its lines.
  template <int Count, bool IsReread>
  static void copy(unsigned char* to, const BFloat16* base, uint32_t offset, bool exists) {
    const BFloat16* from = base + offset;
    if constexpr (Count == 8 && !IsReread) {
      start_copy(to, from, exists);
    } else {
      start_cached_copy<2 * Count>(to, from, exists);
    }
  }

  void copy_source(unsigned char* to) const {
#pragma unroll
    for (int k = 0; k < 8; k += piece) {
      const Gather::Tap tap = gather_.tap_at<is_flat>(place_ + 8 * chunk() + k);
#pragma unroll
      for (int i = 0; i < own_rows; ++i) {
        copy<piece, !is_flat>(to + i * lines_at_once * line_bytes + 2 * k, source_,
                              windows_[i].offset + tap.offset, windows_[i].has(tap));
      }
    }
  }

  /// A line is a filter.
  void copy_filters(unsigned char* to) const {
#pragma unroll
    for (int first = 0; first < columns; first += lines_at_once) {
#pragma unroll
      for (int k = 0; k < 8; k += piece) {
        const int filter = first + line(), place = place_ + 8 * chunk() + k;
        copy<piece, false>(to + first * line_bytes + 2 * k, filters_,
                           filter * gather_.depth() + place,
                           filter < columns_ && place < gather_.depth());
      }
    }
  }

  /// A line is 64 columns at one place in the depth.
  void copy_transposed_filters(unsigned char* to) const {
    constexpr int width = form.width < 2 ? 2 : form.width;
#pragma unroll
    for (int first = 0; first < step_depth; first += lines_at_once) {
      const int place = place_ + first + line();
      const auto [tap, channel] = gather_.sources.divide(place);
      const int row = is_flat ? place : channel * gather_.taps + tap;
#pragma unroll
      for (int left = 0; left < columns; left += 64) {
        if (left + 8 * chunk() >= columns) break;
#pragma unroll
        for (int k = 0; k < 8; k += width) {
          const int column = left + 8 * chunk() + k;
          copy<width, false>(to + (left + first) * line_bytes + 2 * k, filters_,
                             row * gather_.targets + column,
                             place < gather_.depth() && column < columns_);
        }
      }
    }
  }

  const Gather& gather_;
  const BFloat16 *source_, *filters_;
  int columns_;
  int tile_, place_;
  Gather::Window windows_[own_rows];
};

class GemmPass : public PackOwner<form.width> {
 public:
  using Work = GemmWork;
  static constexpr int threads = block_threads, resident = form.resident, depth = form.depth;

  GemmPass(const Work& work, void* const* operands)
      : GemmPass(work, operands, work.blocks_in_group.divide(blockIdx.x)) {}

  void begin(const auto&) {
    wait_for_operands();
#pragma unroll 1
    for (int stage = 0; stage < stages - 1; ++stage) loader_.start(stage);
  }

  void for_rounds(const auto& prefetch, const auto& body) {
#pragma unroll 1
    for (int first = part_ * tile_rows; first < gather_.pixels; first += parts_ * tile_rows) {
      const int count = has_channels_ ? min(gather_.pixels - first, tile_rows) : 0;
      const auto pixel = [&](int row) { return Pixel{first + row, row < count}; };
      for (int row = row_; row < count; row += rows_) prefetch(pixel(row));
      // With few sums, there are registers to start the epilogue's own loads before the product.
      constexpr bool loads_first = columns <= 64;
      if (!loads_first) multiply();
#pragma unroll 1
      for (int top = 0; top < tile_rows; top += depth * rows_) {
        Result results[depth];
        body([&](int i) { return pixel(top + row_ + i * rows_); },
             [&](int i) {
               if (loads_first && i == 0 && top == 0) multiply();
               if (i == 0) {
                 load_results<tile_rows, result_pitch>(results, stage_memory + stage_ * stage_bytes,
                                                       lane_, top + row_, rows_);
               }
               return Values<width>::from(results[i]);
             });
      }
    }
  }

 private:
  using Sums = float[columns / 2];
  using Result = Pack<BFloat16, width>;

  GemmPass(const Work& work, void* const* operands, Divisor::Result block)
      : gather_(work.gather), loader_(work, operands, block.quotient, block.remainder * work.span) {
    lanes_ = work.span / width;
    rows_ = threads / lanes_;
    lane_ = threadIdx.x % lanes_;
    row_ = threadIdx.x / lanes_;
    part_ = blockIdx.y;
    parts_ = gridDim.y;
    const int in_group = block.remainder * work.span + lane_ * width;
    channel_ = block.quotient * gather_.targets + in_group;
    channels_ = gather_.groups * gather_.targets;
    has_channels_ = in_group < gather_.targets && row_ < rows_;
    scratch_ = stage_memory;
  }

  /// Leaves the next tile's results in the last stage, rounded.
  void multiply() {
    Sums sums = {};
#pragma unroll 1
    for (int place = 0; place < gather_.depth(); place += step_depth) {
      const int spent = stage_;
      stage_ = stage_ + 1 == stages ? 0 : stage_ + 1;
      wait_for_copies<stages - 2>();
      show_copies();
      __syncthreads();
      start_step(sums);
      loader_.start(spent);
      wait_for_products<0>(sums);
    }
    // Another warp may still be reading the filters.
    __syncthreads();
    store_results(stage_memory + stage_ * stage_bytes, sums);
    __syncthreads();
  }

  void start_step(Sums& sums) const {
    const unsigned char* stage = stage_memory + stage_ * stage_bytes;
    const uint64_t a = describe_matrix(stage + threadIdx.x / 128 * 64 * line_bytes);
    const uint64_t b = describe_matrix(stage + tile_rows * line_bytes);
    start_products(sums, [&] {
#pragma unroll
      for (int k = 0; k < step_depth; k += 16)
        start_product(sums, a + 2 * k / 16, b + (is_transposed ? line_bytes : 2) * k / 16);
    });
  }

  /// A warp has 16 rows, as four 8x8 matrices for every 16 columns.
  static void store_results(unsigned char* results, const Sums& sums) {
    const int row = threadIdx.x / 32 * 16 + threadIdx.x % 16;
    const uint32_t to = shared_address(results + row * result_pitch + threadIdx.x / 16 % 2 * 16);
#pragma unroll
    for (int n = 0; n < columns / 2; n += 8) store_matrices<false>(to + 4 * n, sums + n);
  }

  const Gather& gather_;
  StepLoader loader_;
  /// Of the last step that was multiplied.
  int stage_ = stages - 1;
};

}  // namespace convoy::detail::cuda
