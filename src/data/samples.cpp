#include "data/samples.hpp"

#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "graph/errors.hpp"
#include "graph/philox.hpp"
#include "graph/trace.hpp"
#include "ops/sampling.hpp"

namespace convoy::detail {

int64_t Samples::class_count() const { return labels.empty() ? 0 : std::ranges::max(labels) + 1; }

uint32_t Samples::fingerprint() const {
  const uLong of_labels =
      crc32_z(0, reinterpret_cast<const Bytef*>(labels.data()), labels.size() * sizeof(int64_t));
  return crc32_z(of_labels, static_cast<const Bytef*>(address_of(pictures)),
                 type_of(pictures).bytes());
}

Samples Samples::select(const std::vector<int64_t>& indices) const {
  Samples chosen{
      apply_op(TakeRows{}, pictures, Tensor::from_values({std::ssize(indices)}, indices)), {}};
  for (const int64_t index : indices) chosen.labels.push_back(labels[index]);
  return chosen;
}

HeldOut hold_out(const Samples& samples, double fraction, uint64_t seed) {
  std::vector<std::vector<int64_t>> members(samples.class_count());
  for (int64_t i = 0; i < samples.count(); ++i) members[samples.labels[i]].push_back(i);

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
  if (held.empty()) fail("no class has two samples, so none can be held out; give --val");
  std::ranges::sort(kept);
  std::ranges::sort(held);
  return {samples.select(kept), samples.select(held)};
}

}  // namespace convoy::detail
