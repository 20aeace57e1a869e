#include "model/suppression.hpp"

#include <map>

namespace convoy::detail {

std::vector<FoundBox> suppressed(std::span<const float> answer,
                                 std::span<const double> thresholds) {
  std::vector<FoundBox> proposed;
  for (size_t at = 0; at < answer.size(); at += Proposal::channels) {
    const float* point = &answer[at];
    if (!(point[Proposal::score] >= static_cast<float>(least_score))) continue;
    const FoundBox found{Box::at(point), point[Proposal::score],
                         static_cast<int32_t>(point[Proposal::label])};
    if (found.score >= static_cast<float>(thresholds[found.label]) && !found.box.empty())
      proposed.push_back(found);
  }
  std::ranges::stable_sort(proposed, std::greater{}, &FoundBox::score);
  std::vector<FoundBox> kept;
  for (const size_t place : surviving(proposed, suppressing_iou)) kept.push_back(proposed[place]);
  return kept;
}

std::vector<size_t> surviving(std::span<const FoundBox> boxes, float most_iou) {
  // Two boxes that overlap so much hold each other's centres, so few pairs need a look.
  std::multimap<std::pair<int32_t, float>, Box> by_centre;
  std::vector<size_t> places;
  for (size_t place = 0; place < boxes.size(); ++place) {
    const FoundBox& found = boxes[place];
    const auto covers_it = [&](const auto& kept) { return iou(kept.second, found.box) > most_iou; };
    if (std::any_of(by_centre.lower_bound({found.label, found.box.left}),
                    by_centre.upper_bound({found.label, found.box.right}), covers_it))
      continue;
    by_centre.emplace(std::pair(found.label, found.box.centre_x()), found.box);
    places.push_back(place);
  }
  return places;
}

}  // namespace convoy::detail
