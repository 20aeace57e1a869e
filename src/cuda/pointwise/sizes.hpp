#pragma once

namespace convoy::detail::cuda {

/// How a pointwise program's work is shared out. A block owns one tile of the channels, in one part
/// of one sample's pixels.
struct ProgramSizes {
  int samples, pixels, channels;
  int tiles, parts;
  /// A pass that only sums begins with what the pass before it has left in the cache.
  int goes_backwards;
};

}  // namespace convoy::detail::cuda
