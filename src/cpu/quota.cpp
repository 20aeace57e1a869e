#include "cpu/machine.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace convoy::detail::cpu {
namespace {

using Path = std::filesystem::path;
constexpr double unlimited = std::numeric_limits<double>::infinity();

/// Version 2 has both numbers in one file, and "max" for no limit. Version 1 has -1 for that.
double core_limit_of(const Path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : unlimited;
}

double memory_limit_of(const Path& group) {
  double bytes = 0;
  if (!(std::ifstream(group / "memory.max") >> bytes))
    std::ifstream(group / "memory.limit_in_bytes") >> bytes;
  return bytes > 0 ? bytes : unlimited;
}

/// Of all the control groups that this process is in.
double least_limit(const Path& root, double (*limit_of)(const Path& group)) {
  double least = unlimited;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    // Every group on the way down counts. In a container, the first may be the only one there.
    Path group = root / "sys/fs/cgroup" / controllers;
    least = std::min(least, limit_of(group));
    for (const Path& name : Path(path).relative_path())
      least = std::min(least, limit_of(group /= name));
  }
  return least;
}

}  // namespace

std::optional<int> cores_in_quota(const Path& root) {
  const double cores = least_limit(root, core_limit_of);
  if (cores > std::numeric_limits<int>::max()) return std::nullopt;
  return std::max(static_cast<int>(cores), 1);
}

int64_t usable_memory() {
  double bytes = std::min(static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
                          least_limit("/", memory_limit_of));
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0)
    bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  return static_cast<int64_t>(bytes);
}

}  // namespace convoy::detail::cpu
