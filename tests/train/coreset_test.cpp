#include "tasks/coreset.hpp"

#include "support/testing.hpp"

namespace convoy::test {
namespace {

using namespace detail;

class Coresets : public OnEachDevice {};

// Far more rows come than its pool holds, and some clusters have only one.
TEST_P(Coresets, TakeARowOfEveryClusterHoweverRare) {
  constexpr int64_t clusters = 40, batch = 200;
  seed(0);
  const Tensor centres = 10 * randn({clusters, 16});
  Coreset coreset(clusters, 16, 30 * batch, device());
  for (int64_t round = 0; round < 30; ++round) {
    Tensors rows{slice(centres, 0, 10 + round, 11 + round)};
    rows.resize(1 + batch / 10, slice(centres, 0, 0, 10));
    const Tensor exact = concat(rows, 0);
    coreset.add((exact + 0.01 * randn(exact.shape())).to(device()), exact.dim(0));
  }
  const Tensor apart = reshape(centres, {0, 1, -1}) - coreset.finish().to(Device::cpu());
  EXPECT_LT(amax(amin(sum(square(apart), {2}), {1})).item(), 0.1);
  EXPECT_LT(coreset.radius(), 0.5);
}

RUN_ON_EACH_DEVICE(Coresets);

}  // namespace
}  // namespace convoy::test
