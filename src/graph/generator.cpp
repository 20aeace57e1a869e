#include "graph/generator.hpp"

#include <mutex>
#include <utility>

namespace convoy {
namespace detail {
namespace {

/// No trace counts its streams this far, so the host's draws never repeat a step's.
constexpr uint32_t host_stream = 0xffffff;

constinit std::mutex shared_generator_mutex;
constinit Draws shared_generator{0, 0, host_stream};
constinit thread_local std::optional<Draws> scoped_generator;

}  // namespace

Draws next_draws() {
  const std::scoped_lock lock(shared_generator_mutex);
  Draws& generator = scoped_generator ? *scoped_generator : shared_generator;
  return {generator.seed, generator.step++, generator.stream};
}

Tensor make_clock(uint64_t seed, int64_t step, Device device) {
  return Tensor::from_values<int64_t>({2}, {static_cast<int64_t>(seed), step}, device);
}

SeedScope::SeedScope(uint64_t seed)
    : outer_(std::exchange(scoped_generator, Draws{seed, 0, host_stream})) {}

SeedScope::~SeedScope() { scoped_generator = outer_; }

}  // namespace detail

void seed(uint64_t value) {
  const std::scoped_lock lock(detail::shared_generator_mutex);
  detail::shared_generator = {value, 0, detail::host_stream};
}

}  // namespace convoy
