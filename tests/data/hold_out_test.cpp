#include "data/splits/hold_out.hpp"

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "data/splits/sample_filter.hpp"
#include "support/testing.hpp"

namespace convoy::detail {
namespace {

using testing::ElementsAre;

/// A picture of two pixels for each number.
SurveyedSamples numbered_pictures(const std::vector<int64_t>& numbers,
                                  const std::vector<int64_t>& labels = {}) {
  std::vector<uint8_t> levels;
  for (const int64_t number : numbers)
    levels.insert(levels.end(), {uint8_t(number), uint8_t(number >> 8)});
  const Tensor array = Tensor::from_values<uint8_t>({std::ssize(numbers), 1, 1, 2}, levels);
  return survey({.pictures = {"array", array}, .labels = Labels::from_numbers(labels)}, false);
}

std::vector<int64_t> numbers_from(int64_t first, int64_t count) {
  std::vector<int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

SampleKeys keys_of_pictures(int64_t first, int64_t count) {
  return {numbered_pictures(numbers_from(first, count)), {}};
}

/// Each cell is one of `values` whole numbers.
std::vector<float> drawn_cells(uint32_t seed, int64_t count, uint32_t values) {
  std::mt19937 random(seed);
  std::vector<float> cells(count);
  for (float& cell : cells) cell = static_cast<float>(random() % values);
  return cells;
}

SampleKeys keys_of_rows(const std::vector<float>& cells, int64_t width) {
  const Table table("array", Tensor::from_values({std::ssize(cells) / width, width}, cells));
  Warnings warnings;
  return {survey({.table = table}, false), TableFormat::with_roles(table, {}, warnings)};
}

std::multiset<int64_t> held_numbers(const std::vector<int64_t>& numbers,
                                    const std::vector<int64_t>& labels, HoldOutRecord record) {
  const SurveyedSamples samples = numbered_pictures(numbers, labels);
  record.contents = 0;
  std::multiset<int64_t> held;
  for (const int64_t i : places_of(record.choose_held_out(samples.labels, {samples, {}}), true))
    held.insert(numbers[i]);
  return held;
}

TEST(HoldOut, IsStratifiedAndFixedByItsSeedInAnyOrder) {
  std::vector<int64_t> numbers = numbers_from(0, 101);
  const auto label_of = [](int64_t number) {
    return number == 100 ? 2 : (number % 5 == 0 ? 1 : 0);
  };
  const auto held_with = [&](int64_t seed) {
    std::vector<int64_t> labels(numbers.size());
    std::ranges::transform(numbers, labels.begin(), label_of);
    return held_numbers(numbers, labels, {.fraction = 0.1, .seed = seed});
  };
  const std::multiset<int64_t> held = held_with(4);
  std::vector<int64_t> counts(3);
  for (const int64_t number : held) ++counts[label_of(number)];
  EXPECT_THAT(counts, ElementsAre(8, 2, 0));
  std::ranges::reverse(numbers);
  EXPECT_EQ(held_with(4), held);
  EXPECT_NE(held_with(5), held);
}

TEST(HoldOut, KeepsCopiesTogetherEvenAcrossClasses) {
  std::mt19937 random(1);
  for (int64_t trial = 0; trial < 20; ++trial) {
    std::vector<int64_t> numbers(300);
    std::vector<int64_t> labels(300);
    for (int64_t& number : numbers) number = random() % 100;
    for (int64_t& label : labels) label = random() % 3;
    const std::multiset<int64_t> held =
        held_numbers(numbers, labels, {.fraction = 0.2, .seed = trial});
    EXPECT_NEAR(held.size(), 60, 6);
    for (const int64_t number : held)
      EXPECT_EQ(held.count(number), std::ranges::count(numbers, number));
  }
}

TEST(HoldOut, TakesNothingThatAnEarlierRunTrainedOn) {
  const std::string earlier = SampleFilter(keys_of_pictures(0, 97), {}).text();
  EXPECT_THAT(held_numbers(numbers_from(0, 100), {}, {.fraction = 0.1, .inherited = {earlier}}),
              ElementsAre(97, 98, 99));
}

TEST(SampleKeys, AGreyPictureIsTheSameInColourAndWithAnOpaqueAlpha) {
  const auto digest = [](int64_t channels, const std::vector<uint8_t>& levels, uint8_t opacity) {
    Picture picture{Tensor::from_values<uint8_t>({1, channels, 1, 1}, levels)};
    if (opacity > 0) picture.alpha = Tensor::from_values<uint8_t>({1, 1, 1, 1}, {opacity});
    return PictureFacts::of(picture).digest;
  };
  EXPECT_EQ(digest(3, {7, 7, 7}, 255), digest(1, {7}, 0));
  EXPECT_NE(digest(3, {7, 7, 8}, 0), digest(1, {7}, 0));
  EXPECT_NE(digest(1, {7}, 254), digest(1, {7}, 0));
  EXPECT_EQ(PictureFacts::of({Tensor::from_values<float>({1, 1, 1, 1}, {7 / 255.0F})}).digest,
            digest(1, {7}, 0));
}

TEST(SampleKeys, RowsThatRecurByChanceAreNoCopies) {
  const SampleKeys few_values = keys_of_rows(drawn_cells(1, 3000, 4), 3);
  EXPECT_THAT(few_values.find_copies(keys_of_rows(drawn_cells(2, 900, 4), 3)),
              testing::Each(false));
  const SampleKeys many_values = keys_of_rows(drawn_cells(1, 3000, 1000), 3);
  EXPECT_THAT(many_values.find_copies(keys_of_rows(drawn_cells(1, 900, 1000), 3)),
              testing::Each(true));
}

TEST(SampleFilter, FindsASinglePictureAmongOthers) {
  const SampleFilter filter(SampleFilter(keys_of_pictures(0, 1000), {}).text());
  EXPECT_THAT(places_of(filter.find(keys_of_pictures(999, 5000), false), true), ElementsAre(0));
}

TEST(SampleFilter, IsExactOnItsOwnRowsAndVagueOnAllOthers) {
  const std::vector<float> cells = drawn_cells(1, 4000, 10000);
  const SampleKeys trained = keys_of_rows({cells.begin(), cells.end() - 400}, 4);
  const SampleKeys all = keys_of_rows(cells, 4);
  const SampleFilter filter(SampleFilter(trained, all.inputs()).text());
  EXPECT_EQ(places_of(filter.find(all, false), false), numbers_from(900, 100));

  const SampleKeys guesses = keys_of_rows(drawn_cells(2, 16000, 10000), 4);
  const auto is_taken = [&](uint64_t key) { return filter.contains(key); };
  EXPECT_GT(std::ranges::count_if(guesses.inputs(), is_taken), guesses.count() / 12);
  EXPECT_THAT(filter.find(guesses, false), testing::Each(false));
}

TEST(SampleFilter, RefusesADamagedText) {
  for (const char* text : {"", "5 5 0 3", "5 5 0 99 AAAA", "5 0 0 3 AAAA", "5 5 0 3 AA?A"})
    EXPECT_ERROR(SampleFilter{text}, "is damaged");
}

}  // namespace
}  // namespace convoy::detail
