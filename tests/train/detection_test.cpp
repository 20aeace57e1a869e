// Boxes on their way through a training step, and their scores.
#include "ops/detection.hpp"

#include <set>

#include "data/pictures/framing.hpp"
#include "graph/generator.hpp"
#include "graph/trace.hpp"
#include "support/testing.hpp"
#include "tasks/box_losses.hpp"
#include "tasks/metrics/box_matching.hpp"

namespace convoy::test {
namespace {

using namespace detail;

/// The box around the pixels of one channel that are more than half lit.
Box lit_part(const Tensor& picture, int64_t channel) {
  const std::span<uint8_t> levels = levels_of<uint8_t>(picture);
  Box lit{INFINITY, INFINITY, -INFINITY, -INFINITY};
  for (int64_t i = 0; i < picture.dim(2); ++i) {
    for (int64_t j = 0; j < picture.dim(3); ++j) {
      if (levels[(i * picture.dim(3) + j) * picture.dim(1) + channel] < 128) continue;
      lit = {std::min<float>(lit.left, j), std::min<float>(lit.top, i),
             std::max<float>(lit.right, j + 1), std::max<float>(lit.bottom, i + 1)};
    }
  }
  return lit;
}

Tensor picture_lit_at(const Box& box, int64_t channel, Size2 size) {
  const Region region = region_around(box, size);
  const Tensor picture = Tensor::full({1, 4, size[0], size[1]}, 0, DType::u8);
  paste(picture, Tensor::full({1, 1, region.size[0], region.size[1]}, 255, DType::u8),
        region.corner, channel);
  return picture;
}

void expect_near(const Box& found, const Box& wanted, float pixels) {
  EXPECT_THAT((std::array{found.left, found.top, found.right, found.bottom}),
              testing::Pointwise(testing::FloatNear(pixels),
                                 {wanted.left, wanted.top, wanted.right, wanted.bottom}));
}

TEST(FrameMap, PutsABoxWhereItsPixelsGoAndTakesItBack) {
  for (const Size2 size : {Size2{90, 40}, {37, 150}, {64, 96}}) {
    for (const Fit fit : {Fit::pad, Fit::stretch}) {
      const Box box{5, 11, 30, 29};
      const FrameMap map({.size = size}, {64, 96}, fit);
      expect_near(map.to_frame(box),
                  lit_part(fit_to_frame(picture_lit_at(box, 0, size), {64, 96}, fit), 0), 0.6F);
      expect_near(map.to_picture(map.to_frame(box)), box, 1e-4F);
    }
  }
}

class Detection : public OnEachDevice {};

// Each picture lights a channel of its own.
TEST_P(Detection, BoxesOfAMosaicLieAroundTheirPixels) {
  constexpr Size2 frame{64, 96};
  const std::array<Box, 4> boxes{
      {{60, 30, 90, 55}, {8, 35, 40, 60}, {55, 6, 80, 30}, {10, 8, 44, 28}}};
  Tensors pictures;
  std::vector<float> rows;
  for (int64_t k = 0; const Box& box : boxes) {
    pictures.push_back(picture_lit_at(box, k, frame));
    rows.insert(rows.end(), {box.left, box.top, box.right, box.bottom, static_cast<float>(k++), 0});
  }
  const Tensor table = Tensor::from_values({4, 6}, rows, device());
  const Tensor spans = Tensor::from_values<int64_t>({4, 2}, {0, 1, 1, 1, 2, 1, 3, 1}, device());
  int seen = 0;
  for (int64_t step = 0; step < 40; ++step) {
    const Mosaic mosaic{step % 3 == 0 ? Size2{64, 64} : frame, 0.6,  1.6,
                        step % 2 == 0 ? 0.0 : 180.0,           true, 30};
    const Tensor clock = make_clock(5, step, device());
    const Tensor windows =
        apply_op(MosaicPictures{mosaic}, stack_pictures(pictures).to(device()), clock)
            .to(Device::cpu());
    const std::vector<float> moved =
        apply_op(MosaicBoxes{mosaic, frame, 1}, table, spans, clock).to_values();
    for (int64_t slot = 0; slot < 16; ++slot) {
      const float* row = &moved[slot * TrueBoxRow::width];
      if (row[TrueBoxRow::label] < 0) continue;
      const Box box = Box::at(row), all = box_of({.size = mosaic.window});
      const bool is_cut = !all.holds(box.left, box.top) || !all.holds(box.right, box.bottom);
      if (mosaic.degrees > 0 && is_cut) continue;  // the cut may take a turned box's corner
      SCOPED_TRACE(fmt::format("step {}, slot {}", step, slot));
      expect_near(box, lit_part(picture_at(windows, slot / 4), std::lround(row[TrueBoxRow::label])),
                  mosaic.degrees > 0 ? 2.5F : 0.6F);
      ++seen;
    }
  }
  EXPECT_GT(seen, 100);
}

TEST_P(Detection, EachOfAThousandBoxesGetsAPoint) {
  constexpr Size2 frame{416, 640};
  std::vector<float> rows;
  for (int k = 0; k < 1000; ++k) {
    const int row = k / 40;
    const auto left = static_cast<float>(16 * (k % 40) + 2), top = static_cast<float>(16 * row + 3);
    rows.insert(rows.end(), {left, top, left + 11, top + 9, static_cast<float>(k % 2), 0});
  }
  const int64_t points = PointGrid{frame[0], frame[1]}.count();
  const PointPredictions found(Tensor::full({1, 6, points, 1}, 0, DType::f32, device()), frame);
  const Tensor targets =
      apply_all(AssignPoints{frame}, {concat({found.near, found.far}), found.logits,
                                      Tensor::from_values({1, 1000, 6}, rows, device())})
          .front()
          .to(Device::cpu());
  std::set<std::pair<float, float>> corners;
  for (int64_t p = 0; p < points; ++p) {
    const float* target = &levels_of<float>(targets)[p * AssignPoints::channels];
    if (target[AssignPoints::quality] > 0) corners.emplace(target[0], target[1]);
  }
  EXPECT_EQ(corners.size(), 1000);
}

TEST_P(Detection, ACrowdLeavesOnlyItsOwnClassOpen) {
  constexpr Size2 frame{32, 32};
  const Tensor output = Tensor::full({1, 6, 21, 1}, 3, DType::f32, device());
  const auto loss_with = [&](float label) {
    return box_losses(output,
                      Tensor::from_values<float>({1, 1, 6}, {0, 0, 32, 32, label, 1}, device()),
                      frame)
        .classes.item();
  };
  EXPECT_GT(loss_with(-1), 0);
  EXPECT_NEAR(loss_with(1), loss_with(-1) / 2, 1e-6);
}

RUN_ON_EACH_DEVICE(Detection);

TEST(BoxMatching, IgnoresCrowdsAndDifficultBoxesAndCountsADuplicateAsWrong) {
  using enum LabelledBox::Kind;
  const std::vector<LabelledBox> truths{{{0, 0, 10, 10}, 0, plain},
                                        {{20, 0, 30, 10}, 0, plain},
                                        {{40, 0, 50, 10}, 0, difficult},
                                        {{0, 20, 99, 99}, 0, crowd}};
  const std::vector<FoundBox> found{{{0, 0, 10, 7.2F}, 0.9F, 0}, {{5, 30, 9, 40}, 0.8F, 0},
                                    {{50, 30, 60, 40}, 0.7F, 0}, {{40, 0, 50, 10}, 0.6F, 0},
                                    {{40, 0, 50, 10}, 0.5F, 0},  {{0, 0, 10, 10}, 0.4F, 0},
                                    {{20, 0, 30, 10}, 0.3F, 0}};
  const auto [outcomes, found_at] = match_boxes(found, truths);
  EXPECT_THAT(found_at, testing::ElementsAre(0.9F, 0.3F, 0.6F, testing::_));
  // At 0.5 they are right, wrong, wrong and right; at 0.75 wrong, wrong, right and right.
  EXPECT_NEAR(precision_curve(outcomes, 2, iou_of_50, 100).average(), (51 + 50 * 0.5) / 101, 1e-12);
  EXPECT_NEAR(precision_curve(outcomes, 2, iou_of_75, 100).average(), 0.5, 1e-12);
  EXPECT_NEAR(precision_curve(outcomes, 2, iou_of_50, 6).average(), 51.0 / 101, 1e-12);
  EXPECT_NEAR(best_box_threshold(outcomes, 2).value_or(0), 0.85, 1e-6);
}

}  // namespace
}  // namespace convoy::test
