#include "graph/philox.hpp"

#include <set>

#include "support/testing.hpp"

namespace convoy::detail {
namespace {

TEST(Philox, GivesItsAuthorsKnownAnswers) {
  EXPECT_EQ(philox({0, 0, 0, 0}, 0), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0'a4093822),
            (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(Philox, KeepsUniformDrawsInsideTheInterval) {
  EXPECT_GT(unit_interval(0), 0);
  EXPECT_LT(unit_interval(0xffffffff), 1);
  EXPECT_EQ(below(0xffffffff, 7), 6);
}

TEST(Permutation, TakesEachSampleOnce) {
  for (const int64_t count : {1, 2, 3, 16, 17, 1000, 4097}) {
    std::set<int64_t> seen;
    for (int64_t i = 0; i < count; ++i) seen.insert(permuted(i, count, Draws{3}.words(count)));
    EXPECT_EQ(std::ssize(seen), count);
    EXPECT_EQ(*seen.rbegin(), count - 1);
  }
}

TEST(Permutation, PutsEverySampleFirstEquallyOften) {
  constexpr int64_t count = 50;
  constexpr int64_t epochs = 20'000;
  std::vector<int> firsts(count);
  for (uint64_t epoch = 0; epoch < epochs; ++epoch)
    ++firsts[permuted(0, count, Draws{3, epoch}.words(0))];
  // 400 each, with a deviation of 20.
  EXPECT_THAT(firsts, testing::Each(testing::AllOf(testing::Gt(320), testing::Lt(480))));
}

}  // namespace
}  // namespace convoy::detail
