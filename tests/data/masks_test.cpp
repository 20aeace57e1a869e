#include "data/targets/mask_census.hpp"
#include "support/testing.hpp"

namespace convoy::detail {
namespace {

using testing::ElementsAre;

Picture grey_mask(const std::vector<uint8_t>& levels) {
  return {Tensor::from_values({1, 1, 1, std::ssize(levels)}, levels)};
}

Picture palette_mask(const Palette& palette, const std::vector<uint8_t>& indices) {
  std::vector<uint8_t> planes;
  for (int c = 0; c < 3; ++c) {
    for (const uint8_t index : indices) planes.push_back(palette[index].at(c));
  }
  return {.pixels = Tensor::from_values({1, 3, 1, std::ssize(indices)}, planes),
          .palette = palette,
          .indices = grey_mask(indices).pixels};
}

MaskFormat format_of(const std::vector<Picture>& masks,
                     const std::vector<std::string>& ignore = {}) {
  MaskCensus census;
  for (const Picture& mask : masks) census.add(MaskCensus(mask));
  return census.format(ignore);
}

std::vector<int32_t> classes_in(const Picture& mask, const MaskFormat& format) {
  return format.classes_of(mask).to_values<int32_t>();
}

TEST(Masks, LevelsBecomeClassesAndComeBack) {
  const Picture deep{Tensor::from_values<uint16_t>({1, 1, 1, 4}, {300, 1, 1, 301})};
  for (const Picture& mask : {grey_mask({128, 0, 0, 255}), deep}) {
    const MaskFormat format = format_of({mask});
    EXPECT_THAT(classes_in(mask, format), ElementsAre(1, 0, 0, 2));
    const Tensor again = format.mask_of(format.classes_of(mask)).pixels;
    EXPECT_EQ(again.dtype(), mask.pixels.dtype());
    EXPECT_TRUE(equal(again, mask.pixels));
  }
}

TEST(Masks, ASharedPaletteMakesTheIndicesClasses) {
  // Two of its colours are the same, and a writer has dropped the end of the second copy.
  const Picture mask = palette_mask({{9, 9, 9}, {9, 9, 9}, {0, 0, 0}, {200, 0, 0}}, {3, 0, 1});
  const MaskFormat format = format_of({mask, palette_mask({{9, 9, 9}}, {0})});
  EXPECT_THAT(format.class_names(), ElementsAre("0", "1", "3"));
  const Picture again = format.mask_of(format.classes_of(mask));
  EXPECT_TRUE(equal(again.indices, mask.indices));
  EXPECT_EQ(again.palette, mask.palette);
}

TEST(Masks, PalettesThatDifferMakeTheColoursClasses) {
  const Picture first = palette_mask({{255, 0, 0}, {0, 0, 255}}, {0, 1});
  const Picture second = palette_mask({{0, 0, 255}, {255, 0, 0}}, {0, 1});
  const MaskFormat format = format_of({first, second});
  EXPECT_THAT(format.class_names(), ElementsAre("#0000ff", "#ff0000"));
  EXPECT_THAT(classes_in(first, format), ElementsAre(1, 0));
  EXPECT_THAT(classes_in(second, format), ElementsAre(0, 1));
  EXPECT_TRUE(equal(format.mask_of(format.classes_of(second)).pixels, second.pixels));
}

TEST(Masks, IgnoredAndUnknownValuesAreNoClasses) {
  const MaskFormat format = format_of({grey_mask({0, 1, 255})}, {"255"});
  EXPECT_THAT(classes_in(grey_mask({1, 255, 7}), format),
              ElementsAre(1, MaskFormat::ignored_class, MaskFormat::unknown_class));
  EXPECT_THAT(MaskCensus(grey_mask({1, 1, 255, 7})).tally(format),
              testing::FieldsAre(ElementsAre(0, 2), 1));
  EXPECT_ERROR(format_of({grey_mask({0, 1})}, {"255"}), "no mask has the value 255");
}

/// Upright stripes, each with a level and a width.
Picture striped_mask(const std::vector<std::pair<int, int>>& stripes, bool is_lossy = false) {
  std::vector<uint8_t> levels;
  for (int row = 0; row < 4; ++row) {
    for (const auto& [level, width] : stripes) levels.insert(levels.end(), width, level);
  }
  return {.pixels = Tensor::from_values({1, 1, 4, std::ssize(levels) / 4}, levels),
          .is_lossy = is_lossy};
}

TEST(Masks, SoftEdgesAreRounded) {
  const Picture smoothed = striped_mask({{0, 9}, {64, 1}, {128, 1}, {191, 1}, {255, 9}});
  const Picture compressed = striped_mask({{1, 9}, {3, 9}, {254, 9}}, true);
  for (const Picture& mask : {smoothed, compressed}) {
    EXPECT_THAT(classes_in(grey_mask({127, 128}), format_of({mask})), ElementsAre(0, 1));
  }
  EXPECT_EQ(classes_in(compressed, format_of({grey_mask({0, 255})})).back(), 1);
}

TEST(Masks, ClassesBetweenBlackAndWhiteAreNotRounded) {
  std::vector<std::pair<int, int>> numbered{{0, 2000}, {255, 9}};
  for (int level = 1; level < 80; ++level) numbered.emplace_back(level, 3);
  EXPECT_EQ(format_of({striped_mask(numbered)}).values.size(), 80);
  EXPECT_EQ(format_of({striped_mask({{0, 9}, {128, 1}, {255, 9}})}).values.size(), 3);
  EXPECT_ERROR(format_of({striped_mask({{0, 90}, {1, 9}, {128, 9}, {255, 9}}, true)}), "with loss");
}

TEST(Masks, WhiteAmongClassNumbersIsVoid) {
  for (const Picture& mask : {grey_mask({0, 1, 255}), grey_mask({0, 12, 15, 255}),
                              grey_mask({91, 92, 94, 95, 180, 255})}) {
    EXPECT_THAT(format_of({mask}).ignored, ElementsAre(255));
    EXPECT_THAT(format_of({mask}, {"none"}).ignored, ElementsAre());
  }
  for (const Picture& mask :
       {grey_mask({0, 255}), grey_mask({0, 128, 255}), grey_mask({0, 29, 76, 150, 255})}) {
    EXPECT_THAT(format_of({mask}).ignored, ElementsAre());
  }
  EXPECT_THAT(format_of({grey_mask({0, 1, 2, 255})}, {"0"}).ignored, ElementsAre(0, 255));
}

TEST(Masks, BlendedClassesAndMixedConventionsAreRefused) {
  const Picture blended = striped_mask({{0, 9}, {30, 1}, {60, 1}, {90, 1}, {120, 9}});
  EXPECT_ERROR(format_of({blended}), "3 of the masks' values lie only on edges");
  EXPECT_EQ(format_of({blended}, {"none"}).values.size(), 5);
  const Picture thin_lines = striped_mask({{0, 9}, {1, 1}, {0, 9}, {2, 1}, {0, 9}, {3, 1}});
  EXPECT_EQ(format_of({thin_lines}).values.size(), 4);

  const Picture ones = striped_mask({{0, 9}, {1, 9}}), whites = striped_mask({{0, 9}, {255, 9}});
  EXPECT_ERROR(format_of({ones, whites}), "1 where others have 255");
  EXPECT_THAT(format_of({ones, whites}, {"255"}).values, ElementsAre(0, 1));
}

TEST(Masks, WhatCannotBeAMaskIsRefused) {
  EXPECT_ERROR(format_of({grey_mask({4, 4})}), "only one class");
  EXPECT_ERROR(format_of({Picture{grey_mask({0, 0, 9}).pixels, grey_mask({0, 255, 255}).pixels}}),
               "only in their alpha");
  Picture blurred = grey_mask({0, 1, 2, 3});
  blurred.is_lossy = true;
  EXPECT_ERROR(format_of({blurred}), "compressed with loss");
  std::vector<uint8_t> photograph(256);
  for (int i = 0; i < 256; ++i) photograph[i] = i;
  EXPECT_ERROR(format_of({grey_mask(photograph)}), "--task translate");
}

}  // namespace
}  // namespace convoy::detail
