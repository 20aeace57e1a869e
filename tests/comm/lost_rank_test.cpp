// What becomes of a rank when another is gone.
#include <sys/socket.h>

#include <set>
#include <thread>

#include "comm/groups.hpp"

namespace convoy::test {
namespace {

using namespace std::chrono_literals;

auto compiled_sum(const Communicator& ranks) {
  return compile([](const Tensor& own) { return sum(own); }, {.ranks = ranks});
}

std::set<int> open_sockets() {
  std::set<int> descriptors;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    if (entry.is_socket()) descriptors.insert(std::stoi(entry.path().filename()));
  }
  return descriptors;
}

class LeavingRank : public OnEachDevice {};

TEST_P(LeavingRank, IsNotTakenForLost) {
  on_first_ranks(2, [&](const Communicator& ranks) {
    EXPECT_EQ(compiled_sum(ranks)(floats({1}, {3})).to_values<float>(), std::vector{6.0F});
    // For longer than a watchdog waits.
    if (ranks.rank() == 0) std::this_thread::sleep_for(4s);
  });
}

RUN_ON_EACH_DEVICE(LeavingRank);

class CutLink_cuda : public testing::Test {
 protected:
  void SetUp() override { require(Device::cuda()); }
};

// It ends the job, so it runs alone, and ctest looks for the message. No process dies, so neither
// the launcher nor MPI notices anything.
TEST_F(CutLink_cuda, DISABLED_EndsTheRanksThatWait) {
  on_first_ranks(2, [](const Communicator& ranks) {
    const std::set<int> not_of_nccl = open_sockets();
    const Tensor own = Tensor::full({1}, 3, DType::f32, Device::cuda());
    const auto sum_of = compiled_sum(ranks);
    for (int i = 0; i < 3; ++i) EXPECT_EQ(sum_of(own).to_values<float>(), std::vector{6.0F});
    for (const int descriptor : open_sockets()) {
      if (ranks.rank() == 1 && !not_of_nccl.contains(descriptor)) shutdown(descriptor, SHUT_RDWR);
    }
    (void)sum_of(own).to_values<float>();
    ADD_FAILURE() << "the sum has crossed a link that is cut";
  });
}

}  // namespace
}  // namespace convoy::test
