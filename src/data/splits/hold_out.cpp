#include "data/splits/hold_out.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "base/checksum.hpp"
#include "data/splits/sample_filter.hpp"

namespace convoy::detail {
namespace {

void add_found(std::vector<bool>& flags, const std::vector<bool>& found) {
  for (const int64_t i : places_of(found, true)) flags[i] = true;
}

std::vector<bool> find_inherited(const HoldOutRecord& record, const SampleKeys& samples) {
  std::vector<bool> found(samples.count());
  for (const std::string& filter : record.inherited)
    add_found(found, SampleFilter(filter).find(samples, false));
  samples.flag_groups(found, samples, found);
  return found;
}

/// A sample, its copies and the others of their groups.
using Copies = std::vector<int64_t>;

/// Keys that stand for the same samples. The least speaks for them all.
class JoinedKeys {
 public:
  void join(uint64_t one, uint64_t other) {
    const uint64_t first = least_of(one), second = least_of(other);
    if (first != second) lesser_[std::max(first, second)] = std::min(first, second);
  }

  uint64_t least_of(uint64_t key) {
    uint64_t least = key;
    while (lesser_.contains(least)) least = lesser_[least];
    while (key != least) key = std::exchange(lesser_[key], least);
    return least;
  }

 private:
  std::unordered_map<uint64_t, uint64_t> lesser_;
};

/// In a random order that follows from the seed and the samples' contents, and not their places.
std::vector<Copies> groups_of(const SampleKeys& keys, const std::vector<bool>& are_barred,
                              uint64_t seed) {
  const Population population = keys.population();
  const bool are_wholes_copies = keys.are_rows() && keys.has_telling_targets();
  std::unordered_map<uint64_t, uint64_t> twins;
  std::vector<std::pair<uint64_t, int64_t>> ranks;
  JoinedKeys joined;
  for (const int64_t i : places_of(are_barred, false)) {
    uint64_t key = keys.inputs()[i];
    if (keys.is_common(i, population))
      key = mix_digests(keys.whole(i), are_wholes_copies ? 0 : twins[keys.whole(i)]++);
    ranks.emplace_back(key, i);
    if (keys.group(i) != no_group) joined.join(key, keys.group(i));
  }
  for (auto& [key, sample] : ranks) key = mix_digests(seed, joined.least_of(key));
  std::ranges::sort(ranks);
  std::vector<Copies> groups;
  for (size_t k = 0; k < ranks.size(); ++k) {
    if (k == 0 || ranks[k].first != ranks[k - 1].first) groups.emplace_back();
    groups.back().push_back(ranks[k].second);
  }
  return groups;
}

class Quotas {
 public:
  Quotas(const Labels& labels, int64_t samples, double fraction)
      : labels_(labels),
        sizes_(labels.empty() ? std::vector{samples} : labels.counts()),
        taken_(sizes_.size()),
        fraction_(fraction) {}

  /// Takes the group if each of its classes has room for it or, where it `may_exceed`, has given
  /// nothing yet.
  bool take(const Copies& group, bool may_exceed) {
    std::map<int64_t, int64_t> members;
    for (const int64_t i : group) ++members[labels_.empty() ? 0 : labels_.indices[i]];
    for (const auto& [label, count] : members) {
      const bool fits = may_exceed ? taken_[label] == 0
                                   : taken_[label] + count <= held_out_of(sizes_[label], fraction_);
      if (!fits || taken_[label] + count == sizes_[label]) return false;
    }
    for (const auto& [label, count] : members) taken_[label] += count;
    return true;
  }

 private:
  const Labels& labels_;
  std::vector<int64_t> sizes_, taken_;
  double fraction_;
};

}  // namespace

bool HoldOutRecord::is_of(const SurveyedSamples& data, const SampleKeys& keys) const {
  return contents ? keys.fingerprint() == contents : data.fingerprint() == fingerprint;
}

std::vector<bool> HoldOutRecord::find_trained(const SampleKeys& keys) const {
  std::vector<bool> found = find_inherited(*this, keys);
  if (trained.empty()) return found;
  add_found(found,
            SampleFilter(trained).find(keys, std::ranges::count(scored, keys.fingerprint()) > 0));
  return found;
}

std::vector<bool> HoldOutRecord::choose_held_out(const Labels& labels,
                                                 const SampleKeys& keys) const {
  if (!contents) return held_out_by_place(labels, keys.count(), fraction, seed);
  std::vector<Copies> groups = groups_of(keys, find_inherited(*this, keys), seed);
  std::vector<bool> are_held(keys.count());
  Quotas quotas(labels, keys.count(), fraction);
  for (const bool may_exceed : {false, true}) {
    if (may_exceed) std::ranges::stable_sort(groups, {}, &Copies::size);
    for (const Copies& group : groups) {
      if (!quotas.take(group, may_exceed)) continue;
      for (const int64_t i : group) are_held[i] = true;
    }
  }
  return are_held;
}

}  // namespace convoy::detail
