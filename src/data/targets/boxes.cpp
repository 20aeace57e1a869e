#include "data/targets/boxes.hpp"

#include <algorithm>
#include <array>

#include "base/checksum.hpp"
#include "data/targets/tags.hpp"

namespace convoy::detail {

Boxes Boxes::select(const std::vector<int64_t>& samples) const {
  Boxes chosen{names, {}, ids};
  if (empty()) return chosen;
  for (const int64_t sample : samples) chosen.sets.push_back(sets[sample]);
  return chosen;
}

uint64_t Boxes::digest(int64_t sample) const {
  uint64_t sum = 0;  // the same in any order of the boxes and the names
  for (const auto& [box, label, kind] : sets[sample]) {
    const std::array numbers{box.left, box.top, box.right, box.bottom, static_cast<float>(kind)};
    sum += mix_digests(digest_of(numbers), digest_of(names[label]));
  }
  return sum;
}

uint32_t Boxes::checksum(uint32_t before) const {
  std::vector<uint64_t> digests(sets.size());
  for (int64_t i = 0; i < std::ssize(sets); ++i) digests[i] = digest(i);
  return extend_checksum(before, digests);
}

Labels Boxes::strata() const {
  Tags present{names};
  for (const std::vector<LabelledBox>& boxes : sets) {
    std::vector<int64_t>& set = present.sets.emplace_back();
    for (const LabelledBox& box : boxes) set.push_back(box.label);
    std::ranges::sort(set);
    set.erase(std::ranges::unique(set).begin(), set.end());
  }
  return present.strata();
}

std::vector<int64_t> Boxes::counts() const {
  std::vector<int64_t> sizes(names.size());
  for (const std::vector<LabelledBox>& boxes : sets) {
    for (const LabelledBox& box : boxes)
      sizes[box.label] += box.kind == LabelledBox::Kind::plain ? 1 : 0;
  }
  return sizes;
}

}  // namespace convoy::detail
