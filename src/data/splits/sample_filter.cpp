#include "data/splits/sample_filter.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <sstream>
#include <unordered_set>

#include "base/checksum.hpp"
#include "base/errors.hpp"

namespace convoy::detail {
namespace {

/// A level with k hashes errs on one key in 2^k.
constexpr int64_t picture_hashes = 20;
constexpr int64_t row_hashes = 3;
/// From so many on, a single hit counts.
constexpr int64_t sure_hashes = 12;
/// Keeps a model's header well within its limit.
constexpr int64_t most_bits = int64_t{6} << 24;

constexpr std::string_view letters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr size_t bits_in_a_letter = 6;

}  // namespace

SampleFilter::SampleFilter(const SampleKeys& trained, std::vector<uint64_t> others) {
  std::vector<uint64_t> keys = trained.distinct();
  population_ = trained.population();
  const auto affordable = static_cast<int64_t>(most_bits * std::numbers::ln2) / std::ssize(keys);
  first_hashes_ =
      std::clamp<int64_t>(affordable, 1, trained.are_rows() ? row_hashes : picture_hashes);
  std::erase_if(others, [&](uint64_t key) { return std::ranges::binary_search(keys, key); });
  while (!keys.empty()) {
    add_level(keys);
    std::erase_if(others, [&](uint64_t key) { return !level_contains(levels_.size() - 1, key); });
    std::swap(keys, others);
  }
}

SampleFilter::SampleFilter(const std::string& text) {
  std::istringstream words(text);
  int recurrence = 0;
  words >> population_.count >> population_.distinct >> recurrence >> first_hashes_;
  population_.recurrence =
      static_cast<Recurrence>(std::clamp(recurrence, 0, static_cast<int>(Recurrence::oversampled)));
  bool is_sound = first_hashes_ >= 1 && first_hashes_ <= picture_hashes &&
                  population_.distinct >= 1 && population_.distinct <= population_.count &&
                  population_.count <= INT32_MAX;
  for (std::string word; words >> word;) {
    std::vector<bool>& level = levels_.emplace_back();
    for (const char letter : word) {
      const size_t bits = letters.find(letter);
      is_sound = is_sound && bits != std::string_view::npos;
      for (size_t k = 0; k < bits_in_a_letter; ++k) level.push_back((bits >> k & 1) != 0);
    }
  }
  if (!is_sound || levels_.empty()) fail("the model's record of its training samples is damaged");
}

std::string SampleFilter::text() const {
  std::string text = fmt::format("{} {} {} {}", population_.count, population_.distinct,
                                 static_cast<int>(population_.recurrence), first_hashes_);
  for (const std::vector<bool>& level : levels_) {
    text += ' ';
    for (size_t first = 0; first < level.size(); first += bits_in_a_letter) {
      size_t bits = 0;
      for (size_t k = 0; k < bits_in_a_letter; ++k) bits |= size_t{level[first + k]} << k;
      text += letters[bits];
    }
  }
  return text;
}

int64_t SampleFilter::hashes_in(size_t level) const {
  return level == 0 ? first_hashes_ : row_hashes;
}

size_t SampleFilter::bit_of(uint64_t key, size_t level, int64_t hash) const {
  return mix_digests(key, level << 8 | hash) % levels_[level].size();
}

bool SampleFilter::level_contains(size_t level, uint64_t key) const {
  for (int64_t hash = 0; hash < hashes_in(level); ++hash) {
    if (!levels_[level][bit_of(key, level, hash)]) return false;
  }
  return true;
}

void SampleFilter::add_level(const std::vector<uint64_t>& keys) {
  const size_t level = levels_.size();
  // A very short one may fill up by bad luck.
  const int64_t room = std::ssize(keys) + (hashes_in(level) >= sure_hashes ? 32 : 1);
  const double bits = static_cast<double>(room * hashes_in(level)) / std::numbers::ln2;
  levels_.emplace_back(static_cast<size_t>(std::ceil(bits / bits_in_a_letter)) * bits_in_a_letter);
  for (const uint64_t key : keys) {
    for (int64_t hash = 0; hash < hashes_in(level); ++hash)
      levels_[level][bit_of(key, level, hash)] = true;
  }
}

bool SampleFilter::contains(uint64_t key) const {
  size_t depth = 0;
  while (depth < levels_.size() && level_contains(depth, key)) ++depth;
  return depth % 2 == 1;
}

/// Whether new samples would hit so often less than once in a thousand times, by Chernoff's bound.
bool SampleFilter::is_beyond_chance(const SampleKeys& samples, const std::vector<int64_t>& telling,
                                    int64_t hits) const {
  const std::vector<bool>& first = levels_.front();
  const double filled =
      static_cast<double>(std::count(first.begin(), first.end(), true)) / std::ssize(first);
  const double error = std::pow(filled, first_hashes_);
  const auto count = static_cast<double>(telling.size());
  double expected = 0;
  for (const int64_t i : telling)
    expected +=
        1 - (1 - error) * std::exp(-samples.likelihood(i) * static_cast<double>(population_.count));
  const auto term = [](double seen, double mean) {
    return seen > 0 ? seen * std::log(seen / mean) : 0;
  };
  const auto seen = static_cast<double>(hits);
  return seen > expected &&
         term(seen, expected) + term(count - seen, count - expected) > std::log(1000);
}

std::vector<bool> SampleFilter::find(const SampleKeys& samples, bool are_known) const {
  std::vector<bool> found(samples.count());
  std::unordered_set<uint64_t> met;
  std::vector<int64_t> telling;
  int64_t hits = 0;
  for (int64_t i = 0; i < samples.count(); ++i) {
    found[i] = contains(samples.inputs()[i]);
    if (samples.is_common(i, population_) || !met.insert(samples.inputs()[i]).second) continue;
    telling.push_back(i);
    hits += found[i] ? 1 : 0;
  }
  if (first_hashes_ >= sure_hashes) return found;
  if (!are_known && !is_beyond_chance(samples, telling, hits))
    return std::vector<bool>(samples.count());
  // In what is mostly the training table itself, the common rows are trained ones too.
  if (!are_known && 2 * hits >= population_.distinct) return found;
  for (int64_t i = 0; i < samples.count(); ++i)
    found[i] = found[i] && !samples.is_common(i, population_);
  return found;
}

}  // namespace convoy::detail
