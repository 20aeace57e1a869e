#include "cpu/gather.hpp"

#include "cpu/routines.hpp"
#include "cpu/threads.hpp"

namespace convoy::detail::cpu {
namespace {

constexpr int64_t long_row = 16;

/// Axis `across` is contiguous in the source, and the innermost one in the result.
void transpose(const Walk<1>& walk, int across, const float* from, float* to) {
  constexpr int64_t block = 64;
  const int64_t columns = walk.extents[0];
  const int64_t rows = walk.extents[across];
  const int64_t column_step = walk.strides[0][0];
  int64_t row_step = 0;
  Walk<2> others;
  for (int64_t axis = 1, dense = columns; axis < walk.rank; dense *= walk.extents[axis++]) {
    if (axis == across) {
      row_step = dense;
    } else {
      others.enclose(walk.extents[axis], {walk.strides[axis][0], dense});
    }
  }
  const int64_t down = ceil_div(rows, block);
  const int64_t blocks = down * ceil_div(columns, block);
  parallel_for(others.size * blocks, rows * columns / blocks, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const auto [source, target] = others.offsets(task / blocks);
      const int64_t row = task % blocks % down * block;
      const int64_t column = task % blocks / down * block;
      const int64_t height = std::min(block, rows - row);
      const int64_t width = std::min(block, columns - column);
      const int64_t whole = width - width % routines().lanes;
      const Matrix x = Matrix{from + source, 1, column_step}.from(row, column);
      float* y = to + target + row * row_step + column;
      routines().pack(x, height, whole, {y, block, row_step, 0});
      for (int64_t j = whole; j < width; ++j) {
        for (int64_t i = 0; i < height; ++i) y[i * row_step + j] = x.data[j * column_step + i];
      }
    }
  });
}

/// For short rows: the offsets within the few innermost axes are listed once.
void gather_by_list(const Walk<1>& walk, const float* from, float* to) {
  constexpr int64_t longest_list = 1024;
  Walk<1> inner;
  Walk<1> outer;
  for (int axis = 0; axis < walk.rank; ++axis) {
    const bool fits = outer.rank == 0 && inner.size < 4 * long_row &&
                      inner.size * walk.extents[axis] <= longest_list;
    (fits ? inner : outer).enclose(walk.extents[axis], walk.strides[axis]);
  }
  std::array<int64_t, longest_list> list;
  for_row_pieces(inner, 0, inner.size, [&](int64_t i, Walk<1>::Offsets first, int64_t length) {
    for (int64_t k = 0; k < length; ++k) list[i + k] = first[0] + k * inner.strides[0][0];
  });
  parallel_for(outer.size, inner.size, [&](int64_t begin, int64_t end) {
    for_row_pieces(outer, begin, end, [&](int64_t i, Walk<1>::Offsets first, int64_t length) {
      for (int64_t k = 0; k < length; ++k) {
        const float* x = from + first[0] + k * outer.strides[0][0];
        float* y = to + (i + k) * inner.size;
        for (int64_t j = 0; j < inner.size; ++j) y[j] = x[list[j]];
      }
    });
  });
}

void gather_rows(const Walk<1>& walk, const float* from, float* to) {
  const int64_t step = walk.strides[0][0];
  vectorized_for(walk.size, 1, [&](int64_t begin, int64_t end) {
    for_row_pieces(walk, begin, end, [&](int64_t i, Walk<1>::Offsets first, int64_t length) {
      const float* x = from + first[0];
      if (step == 1) {
        std::copy_n(x, length, to + i);
      } else if (step == 0) {
        std::fill_n(to + i, length, *x);
      } else {
        for (int64_t k = 0; k < length; ++k) to[i + k] = x[k * step];
      }
    });
  });
}

}  // namespace

/// Floats that are only moved keep their bits.
void gather_words(const Walk<1>& walk, const void* from, void* to) {
  const auto* x = static_cast<const float*>(from);
  auto* y = static_cast<float*>(to);
  if (walk.size == 0) return;
  if (walk.extents[0] < long_row) return gather_by_list(walk, x, y);
  for (int axis = 1; axis < walk.rank && walk.strides[0][0] > 1; ++axis) {
    if (walk.strides[axis][0] == 1) return transpose(walk, axis, x, y);
  }
  gather_rows(walk, x, y);
}

}  // namespace convoy::detail::cpu
