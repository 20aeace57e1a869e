// Suppression, and the tiles in which a detector looks at a large picture.
#include <gmock/gmock.h>

#include <random>

#include "base/errors.hpp"
#include "data/pictures/framing.hpp"
#include "model/box_tiles.hpp"

namespace convoy::test {
namespace {

using namespace detail;
using FoundBoxes = std::vector<FoundBox>;

FoundBoxes after_suppression(const FoundBoxes& proposed, const std::vector<double>& thresholds) {
  std::vector<float> answer;
  for (const auto& [box, score, label] : proposed)
    answer.insert(answer.end(),
                  {box.left, box.top, box.right, box.bottom, score, static_cast<float>(label)});
  return suppressed(answer, thresholds);
}

std::vector<float> scores_of(const FoundBoxes& boxes) {
  std::vector<float> scores(boxes.size());
  std::ranges::transform(boxes, scores.begin(), &FoundBox::score);
  return scores;
}

TEST(Suppression, a_box_gives_way_only_to_a_better_one_of_its_class_that_stays) {
  const FoundBoxes proposed{{{15, 0, 115, 10}, 0.8F, 0},
                            {{0, 0, 100, 10}, 0.9F, 0},
                            {{30, 0, 130, 10}, 0.7F, 0},
                            {{0, 0, 100, 10}, 0.6F, 1}};
  EXPECT_THAT(scores_of(after_suppression(proposed, {0, 0})),
              testing::ElementsAre(0.9F, 0.7F, 0.6F));
}

TEST(Suppression, drops_what_is_empty_or_no_number_or_below_its_threshold) {
  const FoundBoxes proposed{{{0, 0, 9, 9}, 0.5F, 0},     {{10, 0, 19, 9}, 0.49F, 0},
                            {{20, 0, 29, 9}, 0.002F, 1}, {{30, 0, 39, 9}, 0.0009F, 1},
                            {{40, 0, 40, 9}, 0.9F, 1},   {{50, 0, 59, 9}, NAN, 1},
                            {{60, 0, NAN, 9}, 0.9F, 1}};
  EXPECT_THAT(scores_of(after_suppression(proposed, {0.5, 0})), testing::ElementsAre(0.5F, 0.002F));
}

TEST(Suppression, is_that_of_comparing_every_pair) {
  std::mt19937 random(1);
  const auto draw = [&](float least, float most) {
    return std::uniform_real_distribution(least, most)(random);
  };
  FoundBoxes proposed;
  for (int i = 0; i < 3000; ++i) {
    const float left = draw(0, 60), top = draw(0, 60);
    proposed.push_back({{left, top, left + draw(1, 50), top + draw(1, 50)}, draw(0.01F, 1), i % 3});
  }
  const FoundBoxes kept = after_suppression(proposed, {0, 0, 0});
  std::ranges::stable_sort(proposed, std::greater{}, &FoundBox::score);
  FoundBoxes expected;
  for (const FoundBox& one : proposed) {
    const auto covers_it = [&](const FoundBox& better) {
      return better.label == one.label && iou(better.box, one.box) > suppressing_iou;
    };
    if (std::ranges::none_of(expected, covers_it)) expected.push_back(one);
  }
  EXPECT_LT(expected.size(), 2500U);
  EXPECT_EQ(scores_of(kept), scores_of(expected));
}

TEST(BoxTiles, cover_the_picture_and_overlap_by_a_quarter) {
  for (const Size2 picture : {Size2{1000, 1500}, {101, 100}, {7, 5000}, {176, 175}}) {
    std::vector<Region> tiles = tiles_for_boxes(picture, {64, 64}, 100);
    EXPECT_EQ(box_of(tiles.back()), box_of({.size = picture}));
    tiles.pop_back();
    for (const int axis : {0, 1}) {
      int64_t reached = 0;
      for (const auto& [corner, size] : tiles) {
        EXPECT_EQ(size.at(axis), std::min<int64_t>(picture.at(axis), 100));
        EXPECT_LE(corner.at(axis), std::max<int64_t>(reached - 25, 0));
        reached = std::max(reached, corner.at(axis) + size.at(axis));
      }
      EXPECT_EQ(reached, picture.at(axis));
    }
  }
}

TEST(BoxTiles, have_the_shape_of_the_frame_and_a_limit) {
  EXPECT_EQ(tiles_for_boxes({1000, 1000}, {32, 64}, 100).front().size, (Size2{50, 100}));
  EXPECT_EQ(tiles_for_boxes({90, 100}, {64, 64}, 100).size(), 1U);
  EXPECT_EQ(tiles_for_boxes({90, 100}, {64, 64}, INT64_MAX).size(), 1U);
  EXPECT_THROW(tiles_for_boxes({20'000, 20'000}, {64, 64}, 8), UsageError);
}

/// Stands in for a detector: each tile gives the part of each object that it sees.
struct SeamScene {
  FoundBoxes objects;
  bool has_overview = true;
  /// The most by which an edge is misplaced.
  float noise = 0;

  /// Tiles of 400 start at 0, 300 and 600.
  [[nodiscard]] FoundBoxes merged() const {
    constexpr Size2 picture{1000, 1000};
    std::mt19937 random(2);
    const auto off = [&] { return std::uniform_real_distribution(-noise, noise)(random); };
    std::vector<TileBoxes> tiles;
    for (const Region& region : tiles_for_boxes(picture, {64, 64}, 400)) {
      TileBoxes& tile = tiles.emplace_back(TileBoxes{region, {}});
      if (region.size == picture && !has_overview) continue;
      for (const auto& [box, score, label] : objects) {
        const Box part = box.within(box_of(region));
        const Box seen =
            Box{part.left + off(), part.top + off(), part.right + off(), part.bottom + off()}
                .within(box_of(region));
        if (!part.empty() && !seen.empty()) tile.boxes.push_back({seen, score, label});
      }
    }
    return merged_across_seams(tiles);
  }

  void expect_each_once(float least_iou = 0.999F) const {
    const FoundBoxes found = merged();
    const Box& first = objects.front().box;
    SCOPED_TRACE(fmt::format("{} {} {} {}, overview {}", first.left, first.top, first.right,
                             first.bottom, has_overview));
    ASSERT_EQ(found.size(), objects.size());
    for (const FoundBox& object : objects) {
      const auto is_it = [&](const FoundBox& one) {
        return one.label == object.label && iou(one.box, object.box) > least_iou;
      };
      EXPECT_EQ(std::ranges::count_if(found, is_it), 1);
    }
    EXPECT_TRUE(std::ranges::is_sorted(found, std::greater{}, &FoundBox::score));
  }
};

void sweep_over_seams(float noise, float least_iou) {
  for (const int side : {30, 80, 90, 100, 110, 250, 390, 450, 900}) {
    for (int left = 0; left + side <= 1000; left += 7) {
      for (const int top : {0, left, std::min(285, 1000 - side), 1000 - side}) {
        const Box box = box_of({{top, left}, {side, side}});
        for (const bool has_overview : {false, true})
          SeamScene{{{box, 0.9F}}, has_overview, noise}.expect_each_once(least_iou);
        if (testing::Test::HasFailure()) return;
      }
    }
  }
}

TEST(Seams, an_object_of_any_size_and_place_gives_one_box) { sweep_over_seams(0, 0.999F); }

TEST(Seams, so_it_does_when_the_tiles_disagree_a_little) { sweep_over_seams(2, 0.7F); }

TEST(Seams, neighbours_that_touch_stay_apart) {
  for (const int64_t side : {25, 125, 250, 500}) {
    for (const bool has_overview : {false, true}) {
      SeamScene scene{{}, has_overview};
      for (int64_t top = 0; top < 1000; top += side) {
        for (int64_t left = 0; left < 1000; left += side)
          scene.objects.push_back({box_of({{top, left}, {side, side}}), 0.5F});
      }
      scene.expect_each_once();
    }
  }
}

TEST(Seams, what_suppression_has_kept_apart_stays_apart) {
  SeamScene{{{{320, 50, 360, 90}, 0.9F}, {{330, 50, 370, 90}, 0.8F}}}.expect_each_once();
  SeamScene{{{{250, 250, 450, 450}, 0.9F, 0}, {{250, 250, 450, 450}, 0.8F, 1}}}.expect_each_once();
  SeamScene{{{{100, 100, 900, 900}, 0.9F}, {{380, 380, 420, 420}, 0.8F}}}.expect_each_once();
}

TEST(Seams, the_whole_picture_gives_only_what_is_too_large_for_the_tiles) {
  std::vector<TileBoxes> tiles;
  for (const Region& region : tiles_for_boxes({1000, 1000}, {64, 64}, 400))
    tiles.push_back({region, {}});
  tiles.front().boxes = {{{200, 200, 400, 400}, 0.7F}};
  tiles.back().boxes = {{{200, 200, 800, 800}, 0.6F}, {{10, 10, 30, 30}, 0.9F}};
  EXPECT_THAT(scores_of(merged_across_seams(tiles)), testing::ElementsAre(0.6F));
}

}  // namespace
}  // namespace convoy::test
