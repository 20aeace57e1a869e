// A tile of sums stays in registers. Its rows of the left matrix stay in the first cache, and a
// block of the right one in the second.
#include "cpu/vector/floats.hpp"

namespace convoy::detail::cpu::CONVOY_ISA {
namespace {

/// Asks for memory at an even pace, a little with each step along the depth.
struct Prefetcher {
  const char* at;
  int64_t step;

  void advance() { __builtin_prefetch(at += step, 0, 2); }
};

struct NoPrefetcher {
  void advance() {}
};

/// The columns whose panels are in the cache together.
struct Block {
  const float* right;
  int64_t begin, end;
};

template <int Rows, int Vectors>
struct Tile {
  std::array<std::array<Floats, Vectors>, Rows> sums;

  void multiply(const Multiplication& product, const std::array<const float*, Rows>& left,
                const float* right, auto& prefetcher) {
    for_each(Whole{}, [](Floats& sum, int, int, auto) { sum = Floats{}; });
    const int64_t left_step = product.left_step;
    const int64_t right_step = product.right.row_step;
    const int64_t run_size = product.run_length * left_step;
    int64_t run = 0;
    do {
      int64_t at = product.left_runs[run];
      const int64_t end = at + run_size;
      do {
        CONVOY_UNROLL
        for (int r = 0; r < Rows; ++r) {
          CONVOY_UNROLL
          for (int v = 0; v < Vectors; ++v)
            sums[r][v] += left[r][at] * Whole::load(right + v * lanes);
        }
        prefetcher.advance();
        right += right_step;
        at += left_step;
      } while (at != end);
    } while (++run < product.runs);
  }

  /// As deliver_vector does, but it tests each part of the epilogue once for the whole tile.
  void deliver(const Destination& to, const std::array<int64_t, Rows>& rows, int64_t column,
               auto last_mover) {
    float* const data = to.data + column;
    if (to.scale) {
      for_each(last_mover, [scale = to.scale + column, bias = to.bias + column](Floats& sum, int,
                                                                                int c, auto mover) {
        sum = sum * mover.load(scale + c) + mover.load(bias + c);
      });
    }
    if (to.addend == to.data && !to.bias && !to.rectifies && !to.mask) {
      return for_each(last_mover, [=](Floats& sum, int r, int c, auto mover) {
        mover.store(data + rows[r] + c, mover.load(data + rows[r] + c) + sum);
      });
    }
    if (to.addend) {
      for_each(last_mover, [=, addend = to.addend + column](Floats& sum, int r, int c, auto mover) {
        sum += mover.load(addend + rows[r] + c);
      });
    }
    if (to.bias && !to.scale) {
      for_each(last_mover, [bias = to.bias + column](Floats& sum, int, int c, auto mover) {
        sum += mover.load(bias + c);
      });
    }
    if (to.rectifies)
      for_each(last_mover, [](Floats& sum, int, int, auto) { sum = rectified(sum); });
    if (to.ceiling < __builtin_inff())
      for_each(last_mover,
               [most = to.ceiling](Floats& sum, int, int, auto) { sum = at_most(sum, most); });
    if (to.mask) {
      for_each(last_mover, [=, mask = to.mask + column](Floats& sum, int r, int c, auto mover) {
        sum *= relu_derivative(mover.load(mask + rows[r] + c));
      });
    }
    for_each(last_mover,
             [=](Floats& sum, int r, int c, auto mover) { mover.store(data + rows[r] + c, sum); });
  }

  /// Calls `body(sum, row, column, mover)`.
  void for_each(auto last_mover, const auto body) {
    CONVOY_UNROLL
    for (int r = 0; r < Rows; ++r) {
      CONVOY_UNROLL
      for (int v = 0; v + 1 < Vectors; ++v) body(sums[r][v], r, v * lanes, Whole{});
      body(sums[r][Vectors - 1], r, (Vectors - 1) * lanes, last_mover);
    }
  }
};

/// The rows from `begin` to `end`, which are a multiple of Rows.
template <int Rows, int MostVectors, class Prefetching>
[[gnu::flatten, gnu::noinline]] Prefetching multiply_rows(const Multiplication& product,
                                                          int64_t begin, int64_t end,
                                                          const Block block,
                                                          Prefetching prefetcher) {
  const int64_t width = product.right.width;
  for (int64_t row = begin; row < end; row += Rows) {
    const std::array<int64_t, Rows> left_offsets = offsets_from<Rows>(product.left_rows, row);
    std::array<const float*, Rows> left;
    CONVOY_UNROLL
    for (int r = 0; r < Rows; ++r) left[r] = product.left + left_offsets[r];
    const float* right = block.right;
    for (int64_t column = block.begin; column < block.end; column += width) {
      const auto columns = static_cast<uint64_t>(least(width, block.end - column));
      with_constant<MostVectors>((columns + lanes - 1) / lanes, [&](auto vectors) {
        Tile<Rows, vectors> tile;
        tile.multiply(product, left, right, prefetcher);
        const std::array<int64_t, Rows> rows = offsets_from<Rows>(product.result_rows, row);
        if (columns % lanes == 0) return tile.deliver(product.result, rows, column, Whole{});
        tile.deliver(product.result, rows, column, Partial{static_cast<int>(columns % lanes)});
      });
      right += product.right.panel_step;
    }
  }
  return prefetcher;
}

template <int Rows, int MostVectors>
void multiply_in_tiles(const Multiplication& product, Block block, auto prefetcher) {
  for_tile_sizes<Rows>(product.rows, [&](auto rows, int64_t begin, int64_t end) {
    prefetcher = multiply_rows<rows, MostVectors>(product, begin, end, block, prefetcher);
  });
}

void multiply_block(const Multiplication& product, Block block, auto prefetcher) {
  multiply_in_tiles<tile_rows, tile_vectors>(product, block, prefetcher);
}

}  // namespace

void multiply(const Multiplication& product) {
  // With more, the wait for a block is a small part of the work on it.
  constexpr int64_t most_tiles_prefetching = 16;
  const int64_t depth = product.runs * product.run_length;
  const int64_t width = product.right.width;
  const int64_t tiles = (product.rows + tile_rows - 1) / tile_rows;
  // It takes eight sums to keep the multipliers busy.
  if (product.columns <= lanes)
    return multiply_in_tiles<8, 1>(product, {product.right.data, 0, product.columns},
                                   NoPrefetcher{});
  if (product.next_size == 0 && depth * product.columns <= block_floats)
    return multiply_block(product, {product.right.data, 0, product.columns}, NoPrefetcher{});

  const int64_t most_panels = 1 + block_floats / (depth * width + 1);
  const float* right = product.right.data;
  for (int64_t begin = 0; begin < product.columns; begin += most_panels * width) {
    const Block block{right, begin, least(begin + most_panels * width, product.columns)};
    const int64_t panels = (block.end - begin + width - 1) / width;
    right += panels * product.right.panel_step;
    const bool is_last = block.end == product.columns;
    const int64_t bytes =
        (is_last ? product.next_size : right - block.right) * int64_t{sizeof(float)};
    const int64_t steps = tiles * panels * depth;
    if (bytes == 0 || tiles > most_tiles_prefetching) {
      multiply_block(product, block, NoPrefetcher{});
    } else {
      multiply_block(product, block,
                     Prefetcher{reinterpret_cast<const char*>(is_last ? product.next : right),
                                (bytes + steps - 1) / steps});
    }
  }
}

}  // namespace convoy::detail::cpu::CONVOY_ISA
