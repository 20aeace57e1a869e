// From a data set on the device to a batch: its order, its patches and its normalization.
#pragma once

#include "graph/op.hpp"
#include "graph/philox.hpp"
#include "ops/window.hpp"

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

  /// The index at place `k` of the batch. Threads that read ahead of the device call it too.
  [[nodiscard]] CONVOY_HOST_DEVICE int64_t index_at(const int64_t* clock, int64_t k) const {
    const int64_t batches = samples / batch;
    Draws of_epoch = Draws::at(clock, stream);
    of_epoch.step /= batches;
    return permuted(clock[1] % batches * batch + k, samples, of_epoch.words(0));
  }
};

/// The entries of x's first axis that i64 indices name.
struct TakeRows {
  static constexpr std::string_view name = "take_rows";
  [[nodiscard]] TensorType infer(const TensorType& x, const TensorType& indices) const;
};

/// Random patches of pictures of any sizes. Operands: every picture's pixels in turn, [P, C]; a
/// catalogue i64[N, 3] of each one's first pixel, height and width; i64 indices into that; and a
/// clock. A picture smaller than the patch repeats its edge.
struct TakePatches {
  static constexpr std::string_view name = "take_patches";
  static constexpr size_t data_operands = 0;
  Size2 size{1, 1};
  /// How many patches each index gives.
  int64_t per_index = 1;
  /// Corners are multiples of this. So pictures this many times the size of others give, from the
  /// same stream, patches of the same places.
  int64_t grain = 1;
  int64_t stream = 0;
  /// The number of the first patch in the batch of all ranks.
  int64_t first = 0;

  void attributes(auto& visit) {
    visit("size", size);
    visit("per_index", per_index);
    visit("grain", grain);
    visit("stream", stream);
    visit("first", first);
  }
  [[nodiscard]] TensorType infer(const TensorType& pixels, const TensorType& catalogue,
                                 const TensorType& indices, const TensorType& clock) const;

  /// Of the batch's patch `n`, in a picture of this size.
  [[nodiscard]] CONVOY_HOST_DEVICE Size2 corner(const int64_t* clock, int64_t n,
                                                Size2 picture) const {
    const Words draw = Draws::at(clock, stream).words(first + n);
    Size2 found{};
    for (int axis = 0; axis < 2; ++axis) {
      const int64_t slack = picture[axis] - size[axis];
      found[axis] = slack > 0 ? below(draw[axis], slack / grain + 1) * grain : 0;
    }
    return found;
  }
};

/// (p - mean) / deviation for each channel, where p is a pixel scaled so that white is 1.
struct NormalizePixels {
  static constexpr std::string_view name = "normalize_pixels";
  static constexpr size_t data_operands = 0;
  [[nodiscard]] TensorType infer(const TensorType& pictures, const TensorType& mean,
                                 const TensorType& deviation) const;
};

using SamplingOps = OpList<SampleOrder, TakeRows, TakePatches, NormalizePixels>;

}  // namespace convoy::detail
