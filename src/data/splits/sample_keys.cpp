#include "data/splits/sample_keys.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <unordered_set>

#include "base/checksum.hpp"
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

/// How many pairs of the keys are the same.
double count_twin_pairs(const std::vector<uint64_t>& keys) {
  double pairs = 0;
  for (const auto& [key, count] : counts_of(keys))
    pairs += static_cast<double>(count * (count - 1)) / 2;
  return pairs;
}

std::vector<uint64_t> keys_of_targets(const Samples& samples) {
  std::vector<uint64_t> keys(samples.count());
  for_each_target_field([&](auto field) {
    if ((samples.*field).empty()) return;
    for (int64_t i = 0; i < samples.count(); ++i) keys[i] = (samples.*field).digest(i);
  });
  return keys;
}

}  // namespace

SampleKeys::SampleKeys(const SurveyedSamples& samples, const std::optional<TableFormat>& format)
    : targets_(keys_of_targets(samples)), groups_(samples.groups) {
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

std::optional<int64_t> SampleKeys::find_stretch(int64_t length, int64_t fingerprint) const {
  uint32_t sum = 0;
  for (int64_t end = 1; end <= count() && length > 0; ++end) {
    sum += static_cast<uint32_t>(whole(end - 1));
    if (end > length) sum -= static_cast<uint32_t>(whole(end - 1 - length));
    if (end >= length && sum == fingerprint) return end - length;
  }
  return std::nullopt;
}

std::vector<uint64_t> SampleKeys::wholes() const {
  std::vector<uint64_t> keys(count());
  for (int64_t i = 0; i < count(); ++i) keys[i] = whole(i);
  return keys;
}

bool SampleKeys::has_telling_targets() const {
  constexpr size_t fewest = 50;
  return counts_of(targets_).size() >= std::max(fewest, counts_of(wholes()).size() / 2);
}

Population SampleKeys::population() const {
  Population population{count(), std::ssize(distinct())};
  if (!are_rows() || population.distinct == count()) return population;
  if (recurs_naturally()) population.recurrence = Recurrence::natural;
  if (is_oversampled()) population.recurrence = Recurrence::oversampled;
  return population;
}

bool SampleKeys::recurs_naturally() const {
  const int64_t alone = std::ranges::count_if(counts_of(inputs_),
                                              [](const auto& entry) { return entry.second == 1; });
  const double differ_among_twins = 1 - count_twin_pairs(wholes()) / count_twin_pairs(inputs_);
  const double differ_among_all =
      1 - 2 * count_twin_pairs(targets_) / static_cast<double>(count() * (count() - 1));
  return 2 * alone <= count() && 2 * differ_among_twins >= differ_among_all;
}

bool SampleKeys::is_oversampled() const {
  struct Class {
    int64_t distinct = 0;
    double rows = 0, expected = 0;
  };
  std::unordered_map<uint64_t, Class> classes;
  std::unordered_set<uint64_t> met;
  for (int64_t i = 0; i < count(); ++i) {
    Class& own = classes[targets_[i]];
    ++own.rows;
    if (!met.insert(whole(i)).second) continue;
    ++own.distinct;
    own.expected += 1 + std::min(likelihoods_[i], 1.0 / 20) * static_cast<double>(count());
  }
  const Class widest = std::ranges::max_element(classes, {}, [](const auto& entry) {
                         return std::pair(entry.second.distinct, entry.first);
                       })->second;
  constexpr int64_t fewest = 10;
  return std::ranges::any_of(classes, [&](const auto& entry) {
    const Class& other = entry.second;
    return other.distinct >= fewest && other.rows >= 2 * static_cast<double>(other.distinct) &&
           other.rows / other.expected >= 2.5 * widest.rows / widest.expected;
  });
}

// Copies swell the count and not the distinct rows, so the count speaks only where it is far
// larger.
bool SampleKeys::is_common(int64_t sample, Population among) const {
  if (among.recurrence != Recurrence::unknown) return among.recurrence == Recurrence::natural;
  const double chance = likelihood(sample);
  return 2 * chance * static_cast<double>(among.distinct) >= 1 ||
         (among.count >= 10 * among.distinct && chance * static_cast<double>(among.count) >= 1);
}

std::vector<bool> SampleKeys::find_copies(const SampleKeys& others) const {
  const std::vector<uint64_t> own = distinct();
  const Population among = population();
  const auto telling =
      counts_of(are_rows() && has_telling_targets() ? wholes() : std::vector<uint64_t>());
  std::vector<bool> are_copies(others.count());
  for (int64_t i = 0; i < others.count(); ++i) {
    are_copies[i] = std::ranges::binary_search(own, others.inputs_[i]) &&
                    (!others.is_common(i, among) || telling.contains(others.whole(i)));
  }
  flag_groups(std::vector(count(), true), others, are_copies);
  return are_copies;
}

void SampleKeys::flag_groups(const std::vector<bool>& flags, const SampleKeys& others,
                             std::vector<bool>& theirs) const {
  std::unordered_set<uint64_t> flagged;
  for (size_t i = 0; i < groups_.size(); ++i) {
    if (flags[i] && groups_[i] != no_group) flagged.insert(groups_[i]);
  }
  for (size_t i = 0; i < others.groups_.size(); ++i) {
    if (flagged.contains(others.groups_[i])) theirs[i] = true;
  }
}

std::vector<int64_t> places_of(const std::vector<bool>& flags, bool value) {
  std::vector<int64_t> places;
  for (int64_t i = 0; i < std::ssize(flags); ++i) {
    if (flags[i] == value) places.push_back(i);
  }
  return places;
}

}  // namespace convoy::detail
