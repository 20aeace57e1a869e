#include "tasks/box_framings.hpp"

#include <algorithm>
#include <cmath>

#include "ops/detection.hpp"

namespace convoy::detail {
namespace {

/// In the pixels of the usual picture.
struct ObjectSizes {
  /// The mean side of the small ones, and the longer side of the large ones.
  double small = INFINITY, large = 0;
};

ObjectSizes object_sizes(const SurveyedSamples& train, Size2 usual) {
  std::vector<double> means, longer;
  for (int64_t i = 0; i < train.count(); ++i) {
    const FrameMap map({.size = train.facts[i].size}, usual, Fit::pad);
    for (const LabelledBox& truth : train.boxes.sets[i]) {
      if (truth.kind != LabelledBox::Kind::plain) continue;
      const Box box = map.to_frame(truth.box);
      means.push_back(std::sqrt(box.area()));
      longer.push_back(std::max(box.width(), box.height()));
    }
  }
  if (means.empty()) return {};
  std::ranges::sort(means);
  std::ranges::sort(longer);
  return {means[means.size() / 10], longer[longer.size() * 19 / 20]};
}

int64_t in_whole_strides(double length) {
  return PointGrid::coarsest * std::max<int64_t>(std::llround(length / PointGrid::coarsest), 1);
}

}  // namespace

std::vector<Framing> framings_for_boxes(const SurveyedSamples& train) {
  constexpr double best_side = 384, least_side = 192, largest_side = 2048;
  constexpr double most_enlargement = 3;
  const Size2 usual = PictureSummary(train.facts).median;
  const double own = std::sqrt(usual[0] * usual[1]);
  const auto [small, large] = object_sizes(train, usual);
  std::vector<Framing> framings;
  for (double side = best_side; side >= least_side; side -= PointGrid::coarsest) {
    // Two of the finest strides at best, and one and a half at least.
    const double small_side = 16 - 4 * (best_side - side) / (best_side - least_side);
    const double plain = std::min(side / own, 1.0);
    const double scale = std::max(plain, std::min({small_side / small, most_enlargement,
                                                   largest_side / own, 2 * side / large}));
    const double window = std::clamp(1.5 * large * scale, side, 2 * side);
    const bool is_whole = own * scale <= 1.2 * window;
    Framing& framing = framings.emplace_back();
    for (int axis = 0; axis < 2; ++axis) {
      const int64_t length = framing.size.at(axis) =
          in_whole_strides(scale * static_cast<double>(usual.at(axis)));
      framing.window.at(axis) = is_whole ? length : std::min(length, in_whole_strides(window));
    }
  }
  return framings;
}

}  // namespace convoy::detail
