#include "data/sample_keys.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "data/checksum.hpp"
#include "data/tables/column_names.hpp"

namespace convoy::detail {
namespace {

/// As float32, and the same for every kind of missing number, since that is what the network gets.
uint64_t key_of_cell(const Table& table, int64_t row, int64_t column, Column::Role role) {
  if (role == Column::Role::category) {
    const std::string category = table.category(row, column);
    return digest_of(value_key(category).value_or(category));
  }
  const std::optional<double> value = table.number(row, column);
  return value ? std::bit_cast<uint32_t>(static_cast<float>(*value) + 0.0F) : UINT64_MAX;
}

std::unordered_map<uint64_t, int64_t> counts_of(const std::vector<uint64_t>& keys) {
  std::unordered_map<uint64_t, int64_t> counts;
  for (const uint64_t key : keys) ++counts[key];
  return counts;
}

std::vector<uint64_t> keys_of_targets(const Samples& samples) {
  std::vector<uint64_t> keys(samples.count());
  const size_t width = samples.numbers.names.size();
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!samples.labels.empty())
      keys[i] = digest_of(samples.labels.names[samples.labels.indices[i]]);
    if (!samples.numbers.empty())
      keys[i] = digest_of(std::span(samples.numbers.values).subspan(i * width, width));
  }
  return keys;
}

}  // namespace

SampleKeys::SampleKeys(const SurveyedSamples& samples, const std::optional<TableFormat>& format)
    : targets_(keys_of_targets(samples)) {
  for (const PictureFacts& picture : samples.facts) inputs_.push_back(picture.digest);
  const Table& table = samples.table;
  if (!format || table.empty()) return;

  inputs_.resize(table.count());
  likelihoods_.assign(table.count(), 1);
  const std::vector<std::optional<int64_t>> places = locate_columns(*format, table);
  std::vector<uint64_t> cells(table.count());
  for (size_t i = 0; i < places.size(); ++i) {
    const Column& column = format->columns[i];
    if (!column.is_input()) continue;
    for (int64_t row = 0; row < table.count(); ++row)
      cells[row] = key_of_cell(table, row, *places[i], column.role);
    add_column(cells);
  }
  // A row that fills much of its table is common, however its columns depend on each other.
  const auto counts = counts_of(inputs_);
  for (int64_t row = 0; row < count(); ++row) {
    if (counts.at(inputs_[row]) >= std::max<int64_t>(10, count() / 20)) likelihoods_[row] = 1;
  }
}

void SampleKeys::add_column(const std::vector<uint64_t>& cells) {
  constexpr double negligible = 1e-15;
  for (int64_t row = 0; row < count(); ++row) inputs_[row] = mix_digests(inputs_[row], cells[row]);
  if (std::ranges::max(likelihoods_) < negligible) return;
  const auto counts = counts_of(cells);
  const auto others = static_cast<double>(std::max<int64_t>(count() - 1, 1));
  for (int64_t row = 0; row < count(); ++row)
    likelihoods_[row] *= static_cast<double>(counts.at(cells[row]) - 1) / others;
}

uint64_t SampleKeys::whole(int64_t sample) const {
  return mix_digests(inputs_[sample], targets_[sample]);
}

std::vector<uint64_t> SampleKeys::distinct() const {
  std::vector<uint64_t> keys = inputs_;
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return keys;
}

int64_t SampleKeys::fingerprint() const {
  uint32_t sum = 0;
  for (int64_t i = 0; i < count(); ++i) sum += static_cast<uint32_t>(whole(i));
  return sum;
}

// Copies swell the count and not the distinct rows, so the count speaks only where it is far
// larger.
bool SampleKeys::is_common(int64_t sample, Population among) const {
  const double chance = likelihood(sample);
  return 2 * chance * static_cast<double>(among.distinct) >= 1 ||
         (among.count >= 10 * among.distinct && chance * static_cast<double>(among.count) >= 1);
}

std::vector<bool> SampleKeys::find_copies(const SampleKeys& others) const {
  const std::vector<uint64_t> own = distinct();
  std::vector<bool> are_copies(others.count());
  for (int64_t i = 0; i < others.count(); ++i) {
    are_copies[i] = std::ranges::binary_search(own, others.inputs_[i]) &&
                    !others.is_common(i, {count(), std::ssize(own)});
  }
  return are_copies;
}

std::vector<int64_t> places_of(const std::vector<bool>& flags, bool value) {
  std::vector<int64_t> places;
  for (int64_t i = 0; i < std::ssize(flags); ++i) {
    if (flags[i] == value) places.push_back(i);
  }
  return places;
}

}  // namespace convoy::detail
