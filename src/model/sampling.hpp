// New pictures from an autoencoder, by decoding codes like those of its training pictures.
#pragma once

#include "model/model.hpp"

namespace convoy::detail {

struct Sampling {
  int64_t count;
  int64_t seed;
  /// Whether each code stays near the one before, as the frames of a video should.
  bool wanders;
};

/// Throws a UsageError unless it is a finished autoencoder.
CONVOY_EXPORT void require_codes(const Model& model);

/// A picture depends on the seed and its number, and not on the count.
CONVOY_EXPORT void sample_pictures(
    const Model& model, Device device, const Sampling& sampling,
    const std::function<void(int64_t number, const Tensor& pixels)>& take);

}  // namespace convoy::detail
