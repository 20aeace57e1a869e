#include "data/masks.hpp"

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

MaskFormat format_of(const std::vector<Picture>& masks, const std::vector<std::string>& ignore = {}) {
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
  EXPECT_THAT(MaskCensus(grey_mask({1, 1, 255})).count_pixels(format), ElementsAre(0, 2));
  EXPECT_ERROR(MaskCensus(grey_mask({7})).count_pixels(format), "besides those of the model");
  EXPECT_ERROR(format_of({grey_mask({0, 1})}, {"255"}), "no mask has the value 255");
}

TEST(Masks, SoftEdgesAreRoundedButNumberedClassesAreNot) {
  std::vector<uint8_t> soft(1000, 0);
  std::vector<uint8_t> numbered(1000, 255);
  for (int i = 0; i < 50; ++i) {
    soft[i] = 5 * i;
    numbered[i] = i;
  }
  EXPECT_THAT(classes_in(grey_mask({127, 128}), format_of({grey_mask(soft)})), ElementsAre(0, 1));
  EXPECT_EQ(format_of({grey_mask(numbered)}).values.size(), 51);
}

TEST(Masks, WhatCannotBeAMaskIsRefused) {
  EXPECT_ERROR(format_of({grey_mask({4, 4})}), "only one class");
  Picture blurred = grey_mask({0, 1, 2, 3});
  blurred.is_lossy = true;
  EXPECT_ERROR(format_of({blurred}), "compressed with loss");
  std::vector<uint8_t> photograph(256);
  for (int i = 0; i < 256; ++i) photograph[i] = i;
  EXPECT_ERROR(format_of({grey_mask(photograph)}), "--task translate");
}

}  // namespace
}  // namespace convoy::detail
