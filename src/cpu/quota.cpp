#include "cpu/quota.hpp"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace convoy::detail::cpu {
namespace {

using Path = std::filesystem::path;
constexpr double unlimited = std::numeric_limits<int>::max();

/// Version 2 has both numbers in one file, and "max" for no limit. Version 1 has -1 for that.
double limit_of(const Path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : unlimited;
}

}  // namespace

std::optional<int> cores_in_quota(const Path& root) {
  double cores = unlimited;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    // Every group on the way down counts. In a container, the first may be the only one there.
    Path group = root / "sys/fs/cgroup" / controllers;
    cores = std::min(cores, limit_of(group));
    for (const Path& name : Path(path).relative_path())
      cores = std::min(cores, limit_of(group /= name));
  }
  return cores < unlimited ? std::optional(std::max(static_cast<int>(cores), 1)) : std::nullopt;
}

}  // namespace convoy::detail::cpu
