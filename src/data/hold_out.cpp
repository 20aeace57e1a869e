#include "data/hold_out.hpp"

#include <algorithm>
#include <cmath>

#include "data/checksum.hpp"
#include "graph/errors.hpp"
#include "graph/philox.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {
namespace {

/// Sorted, and each once. A row counts as it is encoded, so the order of the columns does not.
std::vector<int64_t> checksums_of(const SurveyedSamples& samples,
                                  const std::optional<TableFormat>& format) {
  std::vector<int64_t> checksums;
  checksums.reserve(samples.count());
  for (const PictureFacts& picture : samples.facts) checksums.push_back(picture.checksum);
  if (format && !samples.table.empty()) {
    Warnings told_elsewhere;
    const Tensor rows = format->encode(samples.table, told_elsewhere);
    const size_t bytes = rows.dim(1) * sizeof(float);
    for (int64_t row = 0; row < rows.dim(0); ++row) {
      checksums.push_back(static_cast<int64_t>(extend_checksum(
          0, std::span(static_cast<const std::byte*>(address_of(rows)) + row * bytes, bytes))));
    }
  }
  std::ranges::sort(checksums);
  checksums.erase(std::ranges::unique(checksums).begin(), checksums.end());
  return checksums;
}

}  // namespace

std::vector<int64_t> marks_of(const SurveyedSamples& samples,
                              const std::optional<TableFormat>& format) {
  constexpr size_t most = 32;
  std::vector<int64_t> marks = checksums_of(samples, format);
  marks.resize(std::min(marks.size(), most));
  return marks;
}

bool HoldOutRecord::has_seen(const SurveyedSamples& samples,
                             const std::optional<TableFormat>& format) const {
  const std::vector<int64_t> checksums = checksums_of(samples, format);
  const int64_t found = std::ranges::count_if(
      marks, [&](int64_t mark) { return std::ranges::binary_search(checksums, mark); });
  // A few may be the same by chance, such as blank pictures.
  return found > 0 && 4 * found >= std::ssize(marks);
}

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
