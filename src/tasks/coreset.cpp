#include "tasks/coreset.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "convoy/ops.hpp"
#include "data/pictures/pixels.hpp"
#include "graph/trace.hpp"
#include "ops/sampling.hpp"

namespace convoy::detail {
namespace {

/// A round chooses among the rows that are farthest, on the host. One product then updates all the
/// distances, where choosing a row at a time would pass over the pool for each.
constexpr int64_t candidates_in_a_round = 1024, choices_in_a_round = 128;

/// Half of each row's squared norm, less that of its distance from each centre.
Tensor closeness_of(const Tensor& rows, const Tensor& centres) {
  return linear(rows, centres, sum(square(centres), {1}) * -0.5);
}

Tensor squared_to_nearest(const Tensor& rows, const Tensor& centres) {
  return sum(square(rows), {1}) - 2 * amax(closeness_of(rows, centres), {1});
}

Tensor rows_at(const Tensor& rows, const Tensor& places) {
  return apply_op(TakeRows{}, rows, places);
}

/// Filled up with repeats, so that all calls share one plan.
Tensor places_of(std::vector<int64_t> places, int64_t count, Device device) {
  places.resize(count, int64_t{places.front()});
  return Tensor::from_values({count}, places, device);
}

}  // namespace

Coreset::Coreset(int64_t size, int64_t width, int64_t expected, Device device)
    : size_(size),
      width_(width),
      device_(device),
      pool_(Tensor::full({std::clamp<int64_t>(expected, 1, 12 * size), width}, 0)),
      nearest_(squared_to_nearest, {.deterministic = true}),
      nearest_of_own_(
          [](const Tensor& pool, const Tensor& places) {
            return squared_to_nearest(pool, rows_at(pool, places));
          },
          {.deterministic = true}),
      between_(
          [](const Tensor& pool, const Tensor& places) {
            const Tensor rows = rows_at(pool, places);
            return sum(square(rows), {1}, true) - 2 * closeness_of(rows, rows);
          },
          {.deterministic = true}) {}

void Coreset::add(const Tensor& rows, int64_t count) {
  const std::vector<float> distances =
      chosen_.defined() ? nearest_(rows, chosen_).to_values() : std::vector<float>(count, INFINITY);
  const Tensor on_host = rows.to(Device::cpu());
  for (int64_t i = 0; i < count; ++i) {
    if (distances[i] <= squared_radius_) continue;
    if (pooled_ == pool_.dim(0)) choose();
    std::ranges::copy(levels_of<float>(on_host).subspan(i * width_, width_),
                      &levels_of<float>(pool_)[pooled_++ * width_]);
  }
}

Tensor Coreset::finish() {
  choose();
  return chosen_;
}

double Coreset::radius() const { return std::sqrt(squared_radius_); }

void Coreset::choose() {
  const Tensor pool = pool_.to(device_);
  std::vector<float> nearest(pooled_, INFINITY);
  std::vector<int64_t> all;
  for (std::vector<int64_t> next{0}; !next.empty();
       next = next_choices(pool, nearest, std::min(choices_in_a_round, size_ - std::ssize(all)))) {
    const std::vector<float> distances =
        nearest_of_own_(pool, places_of(next, choices_in_a_round, device_)).to_values();
    std::ranges::transform(nearest, distances, nearest.begin(), std::ranges::min);
    for (const int64_t place : next) nearest[place] = 0;
    all.insert(all.end(), next.begin(), next.end());
  }
  squared_radius_ = std::max(std::ranges::max(nearest), 0.0F);
  chosen_ = rows_at(pool, places_of(all, size_, device_));
  pooled_ = std::ssize(all);
  const Tensor on_host = chosen_.to(Device::cpu());
  std::ranges::copy(levels_of<float>(on_host).first(pooled_ * width_),
                    levels_of<float>(pool_).begin());
}

std::vector<int64_t> Coreset::next_choices(const Tensor& pool, std::span<const float> nearest,
                                           int64_t most) const {
  if (most == 0) return {};
  std::vector<int64_t> candidates(nearest.size());
  std::iota(candidates.begin(), candidates.end(), 0);
  const int64_t count = std::min(candidates_in_a_round, pooled_);
  std::ranges::partial_sort(candidates, candidates.begin() + count, std::greater{},
                            [&](int64_t place) { return std::pair(nearest[place], -place); });
  candidates.resize(count);
  const Tensor between =
      between_(pool, places_of(candidates, candidates_in_a_round, device_)).to(Device::cpu());
  std::vector<float> own(count);
  std::ranges::transform(candidates, own.begin(), [&](int64_t place) { return nearest[place]; });
  // Below this, a row that is no candidate would be a much better choice.
  const float least = count < pooled_ ? 0.9F * own.back() : 0;
  std::vector<int64_t> choices;
  while (std::ssize(choices) < most) {
    const int64_t best = std::ranges::max_element(own) - own.begin();
    if (!(own[best] > std::max(least, 0.0F))) break;
    choices.push_back(candidates[best]);
    std::ranges::transform(own,
                           levels_of<float>(between).subspan(best * candidates_in_a_round, count),
                           own.begin(), std::ranges::min);
    own[best] = 0;
  }
  return choices;
}

}  // namespace convoy::detail
