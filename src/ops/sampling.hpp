// From a data set on the device to a batch: its order, its augmentation and its normalization.
#pragma once

#include "graph/op.hpp"

namespace convoy::detail {

/// The indices of the batch at a clock's step. Each epoch is a new permutation, cut into full
/// batches.
struct SampleOrder {
  static constexpr std::string_view name = "sample_order";
  int64_t samples = 0;
  int64_t batch = 0;
  int64_t stream = 0;

  void attributes(auto& visit) {
    visit("samples", samples);
    visit("batch", batch);
    visit("stream", stream);
  }
  [[nodiscard]] TensorType infer(const TensorType& clock) const;
};

/// The entries of x's first axis that i64 indices name.
struct TakeRows {
  static constexpr std::string_view name = "take_rows";
  [[nodiscard]] TensorType infer(const TensorType& x, const TensorType& indices) const;
};

/// Moves each picture by a random offset, repeating its edge, and mirrors half of them.
struct ShiftAndFlip {
  static constexpr std::string_view name = "shift_and_flip";
  /// The largest offset, in pixels.
  int64_t shift = 0;
  bool flip = false;
  int64_t stream = 0;

  void attributes(auto& visit) {
    visit("shift", shift);
    visit("flip", flip);
    visit("stream", stream);
  }
  [[nodiscard]] TensorType infer(const TensorType& pictures, const TensorType& clock) const;
};

/// (p - mean) / deviation for each channel, where p is a u8 or u16 pixel scaled to run from 0 to 1.
struct NormalizePixels {
  static constexpr std::string_view name = "normalize_pixels";
  static constexpr size_t data_operands = 0;
  [[nodiscard]] TensorType infer(const TensorType& pictures, const TensorType& mean,
                                 const TensorType& deviation) const;
};

using SamplingOps = OpList<SampleOrder, TakeRows, ShiftAndFlip, NormalizePixels>;

}  // namespace convoy::detail
