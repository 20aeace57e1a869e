#include "convoy/communicator.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/errors.hpp"
#include "base/plugins.hpp"
#include "graph/ranks.hpp"
#include "graph/transport.hpp"

namespace convoy {

using namespace detail;

namespace {

std::shared_ptr<Group> join_group(std::optional<int> handle) {
  // MPI's own plug-ins look for its symbols among the program's.
  auto* make = reinterpret_cast<TransportEntryPoint*>(
      load_plugin("MPI", transport_entry_point, Symbols::shared));
  return std::make_shared<Group>(Group{std::unique_ptr<Transport>(make(handle))});
}

}  // namespace

Communicator::Communicator(std::shared_ptr<Group> group) : group_(std::move(group)) {
  if (size() == 1) group_.reset();
  if (group_) share_cores(*this);
}

Communicator Communicator::world() {
  const int launched = launched_ranks().value_or(1);
  if (launched == 1) return {};
  Communicator world(join_group(std::nullopt));
  if (world.size() == 1) {
    fail(
        "{} ranks were started, but MPI sees only this one; start them with the mpirun of the MPI "
        "that Convoy was built with, or with srun --mpi=pmix",
        launched);
  }
  return world;
}

Communicator Communicator::from_mpi(int handle) { return Communicator(join_group(handle)); }

Group* detail::group_of(const Communicator& ranks) { return ranks.group_.get(); }

int Communicator::rank() const { return group_ ? group_->transport->rank() : 0; }

int Communicator::size() const { return group_ ? group_->transport->size() : 1; }

Device Communicator::device() const {
  if (!group_) return Device::best();
  const std::vector<int> neighbours = neighbours_of(*this);
  const auto place = static_cast<int>(std::ranges::find(neighbours, rank()) - neighbours.begin());
  try {
    backend_of(Device::cuda(place));
    return Device::cuda(place);
  } catch (const Error& error) {
    // A scheduler may show each rank its own GPU alone.
    if (place == 0 || !Device::cuda(1).available()) return Device::best();
    fail("this machine has {} ranks, and fewer GPUs for them: {}", neighbours.size(), error.what());
  }
}

void Communicator::abort(std::string_view message, int exit_status) const {
  // Most failures are every rank's. Rank 0 then ends the job meanwhile, with one message.
  if (rank() > 0) std::this_thread::sleep_for(std::chrono::seconds(2));
  std::fflush(stdout);
  fmt::print(stderr, "convoy: {}{}\n", rank() > 0 ? fmt::format("rank {}: ", rank()) : "", message);
  if (group_) group_->transport->abort(exit_status);
  std::_Exit(exit_status);
}

}  // namespace convoy
