// How a pipeline's work is cut up. A task is a strip of one sample's lines and a part of its
// channels, and goes down that strip a band at a time.
#pragma once

#include "cpu/pipeline/epilogue.hpp"
#include "cpu/products/work.hpp"

namespace convoy::detail::cpu {

/// How a stage's input or result lies in memory. The steps count elements.
struct PictureLayout {
  Coding coding;
  int64_t pixel_step, line_step;
  /// Whether each pixel has floats up to a whole vector.
  bool is_padded = false;

  [[nodiscard]] int64_t line_bytes() const { return line_step * coding.element_bytes(); }
};

/// The lines or the columns of a stage's input that these of its result need, padding included.
Range needed_for(const Pipeline::Stage& stage, int axis, Range result);

/// A dense stage's window as runs of neighbouring elements: one for each row, or for each tap
/// if it is dilated or in groups.
struct WindowRuns {
  int64_t in_each_row, count, length;

  WindowRuns(const Pipeline& pipeline, size_t stage);
  [[nodiscard]] const IntegerRoutines& integers() const { return integer_routines(count, length); }
};

class PipelineSchedule {
 public:
  PipelineSchedule(const Pipeline& pipeline, const Types& operands);

  int64_t workers = 1, strips = 1, channel_parts = 1;
  /// Of the last stage's result.
  int64_t band_lines = 1;
  /// From this stage on, a task has only its own channels. No later stage mixes them.
  size_t first_parted = 0;
  /// The parts meet at multiples of this.
  int64_t channel_unit;
  /// Whether neighbouring tasks share their weights, rather than their input.
  bool goes_by_channels = false;

  /// Of the input of any stage but the first, which lies in a buffer that holds its padding.
  [[nodiscard]] PictureLayout buffer_layout(const Pipeline& pipeline, size_t stage) const;
  /// The most lines of a stage's input that one band needs. After the last stage, of its result.
  [[nodiscard]] int64_t lines_before(const Pipeline& pipeline, size_t stage) const;

 private:
  [[nodiscard]] int64_t most_channels(const Pipeline& pipeline, size_t stage) const;
  [[nodiscard]] int64_t band_bytes(const Pipeline& pipeline) const;
  void fit_band(const Pipeline& pipeline);
  [[nodiscard]] double task_cycles(const Pipeline& pipeline) const;
};

}  // namespace convoy::detail::cpu
