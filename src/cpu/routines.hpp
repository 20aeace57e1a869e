// The innermost loops of the CPU's products. src/cpu/vector/ is compiled once for each instruction
// set, and fills in one table of them. What calls them decides on blocks and threads.
#pragma once

#include <cstdint>

namespace convoy::detail::cpu {

/// Offsets that are evenly spaced, or else listed.
struct Offsets {
  int64_t step = 0;
  const int64_t* list = nullptr;

  int64_t operator[](int64_t i) const { return list ? list[i] : i * step; }
};

struct Matrix {
  const float* data;
  int64_t row_step, column_step;

  [[nodiscard]] Matrix from(int64_t row, int64_t column) const {
    return {data + row * row_step + column * column_step, row_step, column_step};
  }
};

/// A matrix cut into panels of `width` columns, which is a number of whole vectors.
template <class Float>
struct PanelsOf {
  Float* data;
  int64_t width, row_step, panel_step;

  /// `column` is the first of a panel.
  [[nodiscard]] PanelsOf from(int64_t row, int64_t column) const {
    return {data + row * row_step + column / width * panel_step, width, row_step, panel_step};
  }
  [[nodiscard]] PanelsOf moved(int64_t offset) const {
    return {data + offset, width, row_step, panel_step};
  }
  operator PanelsOf<const float>() const { return {data, width, row_step, panel_step}; }
};
using Panels = PanelsOf<const float>;
using WritablePanels = PanelsOf<float>;

/// Where sums go, and what is done to them on the way, in the order of these members.
struct Destination {
  float* data;
  /// Laid out like the result, and may be the result.
  const float* addend = nullptr;
  /// One for each column.
  const float* bias = nullptr;
  bool rectifies = false;
  /// Laid out like the result, which is multiplied by relu's derivative there.
  const float* mask = nullptr;

  [[nodiscard]] Destination from(int64_t row_offset, int64_t column) const {
    const int64_t offset = row_offset + column;
    return {data + offset, addend ? addend + offset : nullptr, bias ? bias + column : nullptr,
            rectifies, mask ? mask + offset : nullptr};
  }
};

/// A product whose left matrix is read where it lies. Each of its rows is made of runs, so a row
/// can be the window of a convolution.
struct Multiplication {
  int64_t rows, columns;
  const float* left;
  Offsets left_rows;
  int64_t run_length;
  int64_t left_step = 1;
  int64_t runs = 1;
  Offsets left_runs = {};
  Panels right;
  Destination result;
  /// Rows may overlap, if the sums are only added to the result.
  Offsets result_rows;
  /// What the caller wants next, which is brought into the cache meanwhile.
  const float* next = nullptr;
  int64_t next_size = 0;
};

/// Winograd's method takes a square of pixels to this many points a side.
inline constexpr int winograd_side = 6;
inline constexpr int winograd_points = winograd_side * winograd_side;

/// Some channels of a square of pixels, which may reach beyond its picture.
struct Square {
  /// Of the top left pixel.
  int64_t offset;
  int64_t row_step, pixel_step, channels;
  /// Bit i is set if row or column i is inside.
  unsigned rows, columns;
};

/// The transforms for one size of filter. A point's values lie `point_step` after the one before.
struct WinogradRoutines {
  /// Each of these fills one row of the panels.
  void (*from_inputs)(const float* x, const Square& square, WritablePanels to, int64_t point_step);
  void (*from_output_grads)(const float* dy, const Square& square, WritablePanels to,
                            int64_t point_step);
  /// From one panel, in which each row's taps are neighbours, to one panel for each point.
  void (*from_filters)(const float* taps, int64_t rows, int64_t width, float* to,
                       int64_t point_step);
  void (*to_outputs)(const float* points, int64_t point_step, const Square& square,
                     const Destination& y);
  void (*to_filter_grads)(const float* points, int64_t point_step, const Square& square,
                          const Destination& dw);
};

struct Routines {
  int64_t lanes;
  int64_t widest_panel;
  void (*multiply)(const Multiplication& product);
  /// One of the matrix's steps is 1. Its last vector is filled up with zeros.
  void (*pack)(Matrix from, int64_t rows, int64_t columns, WritablePanels to);
  /// Takes finished sums, whose columns are neighbours, to their destination.
  void (*deliver)(Matrix sums, int64_t rows, int64_t columns, const Destination& to,
                  int64_t to_row_step);
  WinogradRoutines winograd_3x3, winograd_5x5;
};

/// `multiply` is fastest on a multiple of this many rows.
inline constexpr int tile_rows = 6;

/// It goes through the right matrix in blocks of about this size, which stay in the second cache.
inline constexpr int64_t block_floats = 32 << 10;

/// Those for the instruction set in use.
const Routines& routines();

}  // namespace convoy::detail::cpu
