#include "data/augment/probe.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "convoy/ops.hpp"

namespace convoy::detail {
namespace {

/// One sample's squared distances to the nearest of its own class and of any other.
struct Nearest {
  float own = INFINITY;
  float rival = INFINITY;
  int64_t rival_class = 0;

  [[nodiscard]] bool is_clear(float margin) const { return rival > margin * own; }
};

std::vector<Nearest> find_nearest(const ProbeSamples& samples, const Tensors& others) {
  const size_t count = samples.classes.size();
  const auto norms_of = [](const Tensor& rows) { return sum(rows * rows, {1}).to_values(); };
  const std::vector<float> norms = norms_of(samples.features);
  std::vector<Nearest> nearest(count);
  for (const Tensor& features : others) {
    const std::vector<float> other_norms = norms_of(features);
    const std::vector<float> products = matmul(samples.features, transpose(features)).to_values();
    for (size_t i = 0; i < count; ++i) {
      for (size_t j = 0; j < count; ++j) {
        if (samples.sources[i] == samples.sources[j]) continue;
        // The floor keeps rounding from deciding between samples that are the same.
        const float scale = norms[i] + other_norms[j];
        const float distance = std::max(scale - 2 * products[i * count + j], 1e-4F * scale);
        if (samples.classes[i] == samples.classes[j]) {
          nearest[i].own = std::min(nearest[i].own, distance);
        } else if (distance < nearest[i].rival) {
          nearest[i].rival = distance;
          nearest[i].rival_class = samples.classes[j];
        }
      }
    }
  }
  return nearest;
}

/// Whether a quarter of some class's samples, and more than chance would have, lose their margin
/// when the changed samples join the others.
bool loses_margins(const ProbeSamples& samples, const std::vector<Nearest>& plain,
                   const std::vector<Nearest>& changed, float margin) {
  struct Tally {
    double all = 0, broken = 0, mended = 0;
  };
  std::map<int64_t, Tally> tallies;
  for (size_t i = 0; i < plain.size(); ++i) {
    const Nearest joined{std::min(plain[i].own, changed[i].own),
                         std::min(plain[i].rival, changed[i].rival)};
    Tally& tally = tallies[samples.classes[i]];
    ++tally.all;
    if (plain[i].is_clear(margin) != joined.is_clear(margin))
      ++(joined.is_clear(margin) ? tally.mended : tally.broken);
  }
  return std::ranges::any_of(tallies, [](const auto& entry) {
    const auto [all, broken, mended] = entry.second;
    return 4 * (broken - mended) >= all && broken - mended >= 3 * std::sqrt(broken + mended);
  });
}

/// Whether the change turns most samples of two classes into each other, as with left and right.
bool swaps_classes(const ProbeSamples& samples, const std::vector<Nearest>& plain,
                   const std::vector<Nearest>& changed) {
  constexpr double most = 0.6;
  constexpr double fewest = 3;
  std::map<int64_t, double> sizes;
  std::map<std::pair<int64_t, int64_t>, double> turned;
  for (size_t i = 0; i < plain.size(); ++i) {
    ++sizes[samples.classes[i]];
    if (plain[i].is_clear(1) && !changed[i].is_clear(1))
      ++turned[{samples.classes[i], changed[i].rival_class}];
  }
  const auto turns = [&](int64_t from, int64_t into) {
    const auto found = turned.find({from, into});
    return found != turned.end() && found->second >= std::max(most * sizes[from], fewest);
  };
  return std::ranges::any_of(turned, [&](const auto& entry) {
    const auto [one, other] = entry.first;
    return turns(one, other) && turns(other, one);
  });
}

}  // namespace

bool confuses_classes(const ProbeSamples& samples, const Tensors& changed) {
  const std::vector<Nearest> plain = find_nearest(samples, {samples.features});
  const std::vector<Nearest> among_changed = find_nearest(samples, changed);
  return loses_margins(samples, plain, among_changed, 1) ||
         loses_margins(samples, plain, among_changed, 1.5) ||
         swaps_classes(samples, plain, among_changed);
}

}  // namespace convoy::detail
