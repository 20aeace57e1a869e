#include "model/suppression.hpp"

#include <map>

#include "data/pictures/pixels.hpp"

namespace convoy::detail {
namespace {

/// Of boxes that are in order of their scores.
std::vector<FoundBox> surviving(std::span<const FoundBox> boxes) {
  // Two boxes that overlap so much hold each other's centres, so few pairs need a look.
  static_assert(suppressing_iou > 0.5F);
  std::multimap<std::pair<int32_t, float>, Box> by_centre;
  std::vector<FoundBox> kept;
  for (const FoundBox& found : boxes) {
    const auto covers_it = [&](const auto& better) {
      return iou(better.second, found.box) > suppressing_iou;
    };
    if (std::any_of(by_centre.lower_bound({found.label, found.box.left}),
                    by_centre.upper_bound({found.label, found.box.right}), covers_it))
      continue;
    by_centre.emplace(std::pair(found.label, found.box.centre_x()), found.box);
    kept.push_back(found);
  }
  return kept;
}

}  // namespace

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
  return surviving(proposed);
}

Tensor rows_of_boxes(const Tensor& answers, std::span<const double> thresholds) {
  const Tensor on_host = answers.to(Device::cpu());
  std::vector<float> rows;
  for (int64_t i = 0; i < on_host.dim(0); ++i) {
    for (const auto& [box, score, label] :
         suppressed(levels_of<float>(picture_at(on_host, i)), thresholds)) {
      rows.insert(rows.end(), {static_cast<float>(i), box.left, box.top, box.right, box.bottom,
                               score, static_cast<float>(label)});
    }
  }
  constexpr int64_t width = box_columns.size();
  return Tensor::from_values({std::ssize(rows) / width, width}, rows, answers.device());
}

}  // namespace convoy::detail
