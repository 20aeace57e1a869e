#include "data/hold_out.hpp"

#include <algorithm>
#include <cmath>

#include "graph/errors.hpp"
#include "graph/philox.hpp"

namespace convoy::detail {

HeldOut hold_out(const SurveyedSamples& samples, double fraction, uint64_t seed) {
  const Labels& labels = samples.labels;
  std::vector<std::vector<int64_t>> members(std::max<size_t>(labels.names.size(), 1));
  for (int64_t i = 0; i < samples.count(); ++i) {
    members[labels.empty() ? 0 : labels.indices[i]].push_back(i);
  }

  std::vector<int64_t> kept;
  std::vector<int64_t> held;
  for (size_t label = 0; label < members.size(); ++label) {
    const int64_t count = std::ssize(members[label]);
    const int64_t share = std::llround(fraction * static_cast<double>(count));
    const int64_t to_hold = std::min(std::max<int64_t>(share, 1), count - 1);
    const Words key = Draws{seed}.words(label);
    for (int64_t i = 0; i < count; ++i) {
      (permuted(i, count, key) < to_hold ? held : kept).push_back(members[label][i]);
    }
  }
  if (held.empty()) {
    fail("{}, so none can be held out; give --val",
         labels.empty() ? "there is only one sample" : "no class has two samples");
  }
  std::ranges::sort(kept);
  std::ranges::sort(held);
  return {samples.select(kept), samples.select(held)};
}

}  // namespace convoy::detail
