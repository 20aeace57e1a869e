// The host's source of randomness, for initial weights and for operators that run at once.
#pragma once

#include <optional>

#include "convoy/tensor.hpp"
#include "graph/philox.hpp"

namespace convoy::detail {

/// Fresh draws. Each call advances the generator.
CONVOY_EXPORT Draws next_draws();

/// A tensor i64[2] of a seed and a step: all the state that random operators have.
Tensor make_clock(uint64_t seed, int64_t step, Device device);

/// Gives this thread a generator of its own for a while.
class SeedScope {
 public:
  explicit SeedScope(uint64_t seed);
  ~SeedScope();
  SeedScope(const SeedScope&) = delete;
  SeedScope& operator=(const SeedScope&) = delete;

 private:
  std::optional<Draws> outer_;
};

}  // namespace convoy::detail
