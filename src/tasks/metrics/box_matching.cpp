#include "tasks/metrics/box_matching.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace convoy::detail {
namespace {

/// A true box that a found one overlaps enough to match at the lowest IoU.
struct Suitor {
  size_t truth;
  double overlap;
  bool is_asked;
};

/// A crowd is matched by whatever lies within it.
double overlap_with(const Box& found, const LabelledBox& truth) {
  const auto widened = [](const Box& box) {
    return BoxOf<double>{box.left, box.top, box.right, box.bottom};
  };
  const BoxOf<double> own = widened(found), other = widened(truth.box);
  return truth.kind == LabelledBox::Kind::crowd ? own.within(other).area() / own.area()
                                                : iou(own, other);
}

/// Those that are asked for come first, and then the closest, and then the last.
std::vector<Suitor> suitors_of(const FoundBox& found, std::span<const LabelledBox> truths) {
  std::vector<Suitor> suitors;
  for (size_t k = 0; k < truths.size(); ++k) {
    if (truths[k].label != found.label || found.box.within(truths[k].box).empty()) continue;
    const double overlap = overlap_with(found.box, truths[k]);
    if (overlap >= 0.5) suitors.push_back({k, overlap, truths[k].kind == LabelledBox::Kind::plain});
  }
  std::ranges::sort(suitors, std::greater{}, [](const Suitor& suitor) {
    return std::tuple(suitor.is_asked, suitor.overlap, suitor.truth);
  });
  return suitors;
}

}  // namespace

BoxMatching match_boxes(std::span<const FoundBox> found, std::span<const LabelledBox> truths) {
  BoxMatching matching{{}, std::vector<float>(truths.size())};
  std::vector<std::array<bool, coco_ious>> is_taken(truths.size());
  std::map<int32_t, int32_t> ranks;
  for (const FoundBox& box : found) {
    BoxOutcome outcome{box.score, ranks[box.label]++};
    const std::vector<Suitor> suitors = suitors_of(box, truths);
    for (int iou = 0; iou < coco_ious; ++iou) {
      const auto match = std::ranges::find_if(suitors, [&](const Suitor& suitor) {
        return suitor.overlap >= 0.5 + 0.05 * iou && !is_taken[suitor.truth].at(iou);
      });
      if (match == suitors.end()) continue;
      is_taken[match->truth].at(iou) = truths[match->truth].kind != LabelledBox::Kind::crowd;
      (match->is_asked ? outcome.is_right : outcome.is_ignored) |= 1 << iou;
      if (iou == iou_of_50) matching.found_at[match->truth] = box.score;
    }
    matching.outcomes.push_back(outcome);
  }
  return matching;
}

double PrecisionCurve::average() const {
  return std::reduce(precisions.begin(), precisions.end()) / points;
}

PrecisionCurve precision_curve(std::span<const BoxOutcome> outcomes, int64_t truths, int iou,
                               int32_t most_boxes) {
  PrecisionCurve curve;
  double right = 0, given = 0;
  int reached = 0;
  for (const BoxOutcome& outcome : outcomes) {
    if (outcome.rank >= most_boxes) continue;
    if (outcome.is_wrong_at(iou)) ++given;
    if (!outcome.is_right_at(iou)) continue;
    const double recall = ++right / static_cast<double>(truths);
    // A product, as in NumPy's linspace: a quotient would round otherwise, and move the steps.
    while (reached + 1 < PrecisionCurve::points && (reached + 1) * 0.01 <= recall) ++reached;
    curve.precisions.at(reached) = std::max(curve.precisions.at(reached), right / ++given);
  }
  for (int k = PrecisionCurve::points - 2; k >= 0; --k)
    curve.precisions.at(k) = std::max(curve.precisions.at(k), curve.precisions.at(k + 1));
  return curve;
}

std::optional<double> best_box_threshold(std::span<const BoxOutcome> outcomes, int64_t truths) {
  std::optional<double> threshold;
  double right = 0, given = 0, best = 0;
  for (size_t k = 0; k < outcomes.size(); ++k) {
    if (outcomes[k].is_wrong_at(iou_of_50)) ++given;
    if (!outcomes[k].is_right_at(iou_of_50)) continue;
    const double f1 = 2 * ++right / (++given + static_cast<double>(truths));
    if (f1 <= best) continue;
    best = f1;
    threshold = (outcomes[k].score + (k + 1 < outcomes.size() ? outcomes[k + 1].score : 0)) / 2;
  }
  return threshold;
}

}  // namespace convoy::detail
