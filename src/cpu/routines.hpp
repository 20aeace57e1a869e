// The CPU's innermost loops. src/cpu/vector/ and src/cpu/integers/ are compiled once for each
// instruction set, and each fills in a table of them, as src/cpu/amx/ does. What calls them decides
// on blocks and threads.
#pragma once

#include <cstdint>

namespace convoy::detail {
struct Instruction;
}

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

/// Where sums go, and what is done to them on the way, in this order: the scale, the addend and
/// the bias, relu and its ceiling, the mask.
struct Destination {
  float* data;
  /// Laid out like the result, and may be the result.
  const float* addend = nullptr;
  /// One for each column.
  const float* bias = nullptr;
  bool rectifies = false;
  /// Laid out like the result, which is multiplied by relu's derivative there.
  const float* mask = nullptr;
  /// A factor for each column, which comes only with a bias.
  const float* scale = nullptr;
  /// The most that a rectified sum may be.
  float ceiling = __builtin_inff();

  [[nodiscard]] Destination from(int64_t row_offset, int64_t column) const {
    const int64_t offset = row_offset + column;
    return {data + offset, addend ? addend + offset : nullptr, bias ? bias + column : nullptr,
            rectifies,     mask ? mask + offset : nullptr,     scale ? scale + column : nullptr,
            ceiling};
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
  /// From one panel, whose columns are `taps.column_step` from tap to tap, to one for each point.
  void (*from_filters)(Matrix taps, int64_t rows, int64_t width, float* to, int64_t point_step);
  void (*to_outputs)(const float* points, int64_t point_step, const Square& square,
                     const Destination& y);
  void (*to_filter_grads)(const float* points, int64_t point_step, const Square& square,
                          const Destination& dw);
};

/// How elements are stored: as floats, or as bytes q that stand for (q - zero_point) * scale.
struct Coding {
  float scale = 0, inverse_scale = 0;
  int zero_point = 0;

  [[nodiscard]] bool is_bytes() const { return scale != 0; }
  [[nodiscard]] int64_t element_bytes() const { return is_bytes() ? 1 : 4; }
  friend bool operator==(const Coding&, const Coding&) = default;
};

/// Rows of neighbouring elements, `step` elements apart.
struct Rows {
  void* data;
  int64_t step;
  Coding coding = {};
  /// For floats that are written: whether a row has room for its last vector, whole.
  bool is_padded = false;
};

/// One pass from rows of floats to their place, which does these things on the way, in this order.
struct Finishing {
  enum class Combination : uint8_t { none, add, multiply };
  enum class Activation : uint8_t { none, clamp, hardswish, silu, gelu };

  Rows from;
  int64_t rows, columns;
  /// Only a clamp may follow a combination.
  Combination combination = Combination::none;
  Rows other = {};
  Activation activation = Activation::none;
  float low = 0, high = 0;
  /// The rows are added up onto this padded one, if there is one.
  float* sums = nullptr;
  Rows to;
};

/// Some pixels of one line of a depthwise convolution or of pooling, from an input that has its
/// padding. The channels are whole vectors.
struct WindowLine {
  int64_t pixels, channels;
  const float* x;
  /// A window's rows, and the taps in each.
  int64_t rows, taps;
  /// In x: from a window's row to its next, from tap to tap, and from window to window.
  int64_t row_step, tap_step, window_step;
  /// A row for each tap. The first channel is `first_column` of the first panel.
  Panels filters;
  int64_t first_column;
  /// It has a scale and a bias, and neither an addend nor a mask.
  Destination y;
  int64_t y_step;
};

/// One instruction of a pointwise program, on so many elements. y may be a or b.
using ElementLoop = void (*)(const Instruction& step, const float* a, const float* b, float* y,
                             int64_t count);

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
  void (*depthwise)(const WindowLine& line);
  void (*max_pool)(const WindowLine& line);

  /// Null for an instruction that has no formula.
  ElementLoop (*loop_for)(const Instruction& step);
  /// Copies, from any coding to any other.
  void (*transfer)(const Rows& from, const Rows& to, int64_t rows, int64_t columns);
  void (*finish)(const Finishing& pass);
  /// Of rows without gaps: each one's sum times a scale; and one value for each, repeated along it.
  void (*sum_rows)(const float* x, int64_t rows, int64_t columns, float scale, float* sums);
  void (*spread_rows)(const float* values, int64_t rows, int64_t columns, float* y);
};

/// As Multiplication, of bytes without a sign by bytes with one. A *quad* is four neighbours along
/// the depth, which a panel keeps together. The columns are whole vectors of `routines()`.
struct IntegerMultiplication {
  int64_t rows, columns;
  const uint8_t* left;
  /// They rise. Beside a list, the step is that between neighbours in one line.
  Offsets left_rows;
  int64_t run_quads, runs;
  Offsets left_runs;
  /// Panels of this width, without gaps.
  const int8_t* right;
  int64_t width;
  /// How many of their products are sure to have a sum that fits in 16 bits: 1; the 2 of each half
  /// of a quad; or the 4 of that half in two quads.
  int short_products;
  /// For each column: what its sums start from, and what they are multiplied by and given as
  /// floats.
  const int32_t* start;
  const float *scale, *bias;
  float* result;
  int64_t result_step;
  /// The weights that the caller wants next, which may be brought into the cache meanwhile.
  const int8_t* next = nullptr;
  int64_t next_size = 0;
};

struct IntegerRoutines {
  int64_t widest_panel;
  /// `multiply` is fastest on a multiple of this many rows.
  int64_t tile_rows;
  /// About how many products of bytes a core takes in a cycle.
  int64_t speed;
  void (*multiply)(const IntegerMultiplication& product);
};

/// `multiply` is fastest on a multiple of this many rows.
inline constexpr int tile_rows = 6;

/// It goes through the right matrix in blocks of about this size, which stay in the second cache.
inline constexpr int64_t block_floats = 32 << 10;

/// Those for the instruction set in use.
const Routines& routines();
/// And for a product whose rows are so many runs of so many bytes.
const IntegerRoutines& integer_routines(int64_t runs, int64_t run_length);

}  // namespace convoy::detail::cpu
