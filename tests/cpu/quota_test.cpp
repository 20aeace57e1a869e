#include "cpu/machine.hpp"

#include <fstream>

#include "support/testing.hpp"

namespace convoy::test {
namespace {

using Files = std::vector<std::pair<std::string, std::string>>;

std::optional<int> cores_with(const std::string& memberships, Files files) {
  const ScratchFolder root;
  for (auto& [name, text] : files) name = "sys/fs/cgroup/" + name;
  files.emplace_back("proc/self/cgroup", memberships);
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  return detail::cpu::cores_in_quota(root / "");
}

TEST(Quota, IsAbsentWithoutALimit) {
  EXPECT_EQ(cores_with("", {}), std::nullopt);
  EXPECT_EQ(cores_with("0::/", {{"cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(cores_with("0::/", {{"cpu.max", "100000 0"}}), std::nullopt);
  EXPECT_EQ(
      cores_with("3:cpu:/", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "1000"}}),
      std::nullopt);
}

TEST(Quota, IsRoundedDownButNotToZero) {
  EXPECT_EQ(cores_with("0::/", {{"cpu.max", "350000 100000"}}), 3);
  EXPECT_EQ(cores_with("0::/", {{"cpu.max", "20000 100000"}}), 1);
}

TEST(Quota, IsTheLeastOfTheEnclosingGroups) {
  EXPECT_EQ(cores_with("0::/pod/job", {{"pod/cpu.max", "400000 100000"},
                                       {"pod/job/cpu.max", "800000 100000"},
                                       {"other/cpu.max", "100000 100000"}}),
            4);
}

TEST(Quota, IsReadInAContainerOfVersionOne) {
  EXPECT_EQ(cores_with("5:memory:/docker/1f\n4:cpu,cpuacct:/docker/1f",
                       {{"cpu,cpuacct/cpu.cfs_quota_us", "100000"},
                        {"cpu,cpuacct/cpu.cfs_period_us", "50000"}}),
            2);
}

}  // namespace
}  // namespace convoy::test
