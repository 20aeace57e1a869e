#include "data/targets/tags.hpp"

#include <algorithm>

#include "base/checksum.hpp"
#include "base/errors.hpp"

namespace convoy::detail {

Tags Tags::from_texts(const std::vector<std::vector<std::string>>& texts) {
  std::vector<std::string> all;
  for (const auto& of_sample : texts) all.insert(all.end(), of_sample.begin(), of_sample.end());
  const Labels flat = Labels::from_texts(all);
  Tags tags{flat.names};
  auto next = flat.indices.begin();
  for (const auto& of_sample : texts) {
    std::vector<int64_t>& set = tags.sets.emplace_back(next, next + std::ssize(of_sample));
    next += std::ssize(of_sample);
    std::ranges::sort(set);
    set.erase(std::ranges::unique(set).begin(), set.end());
  }
  return tags;
}

Tags Tags::from_labels(const Labels& labels) {
  Tags tags{labels.names};
  for (const int64_t label : labels.indices) tags.sets.push_back({label});
  return tags;
}

Tags Tags::select(const std::vector<int64_t>& samples) const {
  Tags chosen{names};
  if (empty()) return chosen;
  for (const int64_t sample : samples) chosen.sets.push_back(sets[sample]);
  return chosen;
}

uint64_t Tags::digest(int64_t sample) const {
  uint64_t sum = 0;  // the same in any order of the names
  for (const int64_t tag : sets[sample]) sum += digest_of(names[tag]);
  return sum;
}

uint32_t Tags::checksum(uint32_t before) const {
  if (empty()) return before;
  std::vector<uint64_t> digests(sets.size());
  for (int64_t i = 0; i < std::ssize(sets); ++i) digests[i] = digest(i);
  return extend_checksum(before, digests);
}

Labels Tags::strata() const {
  if (empty()) return {};
  const std::vector<int64_t> sizes = counts();
  const auto rarity = [&](int64_t tag) {
    return std::pair(sizes[tag], std::string_view(names[tag]));
  };
  Labels groups{names};
  groups.names.emplace_back();  // for the samples without a tag
  for (const std::vector<int64_t>& set : sets)
    groups.indices.push_back(set.empty() ? std::ssize(names) : std::ranges::min(set, {}, rarity));
  return groups;
}

std::vector<int64_t> Tags::counts() const {
  std::vector<int64_t> sizes(names.size());
  for (const std::vector<int64_t>& set : sets) {
    for (const int64_t tag : set) ++sizes[tag];
  }
  return sizes;
}

Labels Tags::combinations() const {
  std::vector<std::string> texts;
  texts.reserve(sets.size());
  for (const std::vector<int64_t>& set : sets) texts.push_back(fmt::to_string(fmt::join(set, " ")));
  return Labels::from_texts(texts);
}

}  // namespace convoy::detail
