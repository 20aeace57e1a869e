#include "graph/ranks.hpp"

#include <sched.h>

#include <algorithm>
#include <bit>
#include <bitset>
#include <charconv>
#include <cstdlib>
#include <thread>

#include "base/errors.hpp"
#include "graph/host_threads.hpp"

namespace convoy::detail {
namespace {

using Processors = std::bitset<CPU_SETSIZE>;

Processors own_processors() {
  cpu_set_t set{};
  sched_getaffinity(0, sizeof(set), &set);
  return std::bit_cast<Processors>(set);
}

/// Those that a container or a scheduler's allocation allows, whatever the binding.
Processors allowed_processors() {
  Processors allowed;
  std::thread([&] {
    const auto all = std::bit_cast<cpu_set_t>(~Processors());
    sched_setaffinity(0, sizeof(all), &all);
    allowed = own_processors();
  }).join();
  return allowed;
}

std::vector<Processors> processors_of_neighbours(const Communicator& ranks) {
  const std::vector<Processors> of_all = gather_values(ranks, "cores", own_processors());
  std::vector<Processors> found;
  for (const int rank : neighbours_of(ranks)) found.push_back(of_all[rank]);
  return found;
}

}  // namespace

std::optional<int> launched_ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* value = std::getenv(name);
    const std::string_view text = value ? value : "";
    int count = 0;
    std::from_chars(text.begin(), text.end(), count);
    if (count > 0) return count;
  }
  return std::nullopt;
}

void share_cores(const Communicator& ranks) {
  const Processors own = own_processors();
  const std::vector<Processors> neighbours = processors_of_neighbours(ranks);
  const int64_t sharers = std::ranges::count_if(
      neighbours, [&](const Processors& other) { return (other & own).any(); });
  const auto share = static_cast<int>(own.count() / std::max<int64_t>(sharers, 1));
  if (neighbours.size() > 1) suggest_host_threads(share, static_cast<int>(neighbours.size()));
}

std::optional<std::string> warn_of_binding(const Communicator& ranks) {
  Processors used;
  for (const Processors& of_rank : processors_of_neighbours(ranks)) used |= of_rank;
  if (!launched_ranks()) return std::nullopt;
  constexpr size_t threads_in_a_core = 2;
  const size_t allowed = allowed_processors().count();
  if (own_processors().count() > threads_in_a_core || used.count() >= allowed) return std::nullopt;
  return fmt::format(
      "each rank is bound to one core, so this machine's ranks use {} of its {} processors; give "
      "mpirun --bind-to none, or srun --cpus-per-task",
      used.count(), allowed);
}

}  // namespace convoy::detail
