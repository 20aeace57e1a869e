#include "data/splits/hold_out.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "base/checksum.hpp"
#include "convoy/ops.hpp"
#include "graph/philox.hpp"

namespace convoy::detail {
namespace {

/// Of each row as the network gets it.
std::vector<int64_t> checksums_of(const Table& table, const TableFormat& format) {
  constexpr int64_t batch = 1024;
  Warnings told_elsewhere;
  const Tensor rows = format.encode(table, told_elsewhere);
  const TensorFunction expand = format.expander(Device::cpu());
  const size_t width = format.width();
  std::vector<int64_t> checksums;
  for (int64_t first = 0; first < table.count(); first += batch) {
    const std::vector<float> values =
        expand(slice(rows, 0, first, std::min(first + batch, table.count()))).to_values();
    for (size_t at = 0; at < values.size(); at += width)
      checksums.push_back(extend_checksum(0, std::span(values).subspan(at, width)));
  }
  return checksums;
}

}  // namespace

int64_t held_out_of(int64_t size, double fraction) {
  return std::min(std::max<int64_t>(std::llround(fraction * static_cast<double>(size)), 1),
                  size - 1);
}

std::vector<bool> held_out_by_place(const Labels& labels, int64_t samples, double fraction,
                                    uint64_t seed) {
  const std::vector<int64_t> sizes = labels.empty() ? std::vector{samples} : labels.counts();
  std::vector<int64_t> met(sizes.size());
  std::vector<bool> are_held(samples);
  for (int64_t i = 0; i < samples; ++i) {
    const int64_t label = labels.empty() ? 0 : labels.indices[i];
    are_held[i] = permuted(met[label]++, sizes[label], Draws{seed}.words(label)) <
                  held_out_of(sizes[label], fraction);
  }
  return are_held;
}

std::vector<int64_t> held_out_without_copies(const SampleKeys& keys,
                                             const std::vector<bool>& are_held) {
  std::unordered_set<uint64_t> trained;
  for (const int64_t i : places_of(are_held, false)) trained.insert(keys.inputs()[i]);
  std::vector<int64_t> held = places_of(are_held, true);
  std::erase_if(held, [&](int64_t i) {
    return trained.contains(keys.inputs()[i]) &&
           keys.likelihood(i) * static_cast<double>(keys.count()) < 0.1;
  });
  return held;
}

bool bear_marks(const SurveyedSamples& samples, const std::optional<TableFormat>& format,
                const std::vector<int64_t>& marks) {
  if (marks.empty()) return false;
  std::vector<int64_t> checksums =
      format ? checksums_of(samples.table, *format) : std::vector<int64_t>();
  for (const PictureFacts& picture : samples.facts) checksums.push_back(picture.checksum);
  std::ranges::sort(checksums);
  const int64_t found = std::ranges::count_if(
      marks, [&](int64_t mark) { return std::ranges::binary_search(checksums, mark); });
  // A few may be the same by chance, such as blank pictures.
  return 4 * found >= std::ssize(marks);
}

}  // namespace convoy::detail
