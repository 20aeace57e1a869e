#pragma once

#include <memory>
#include <string_view>

#include "convoy/device.hpp"

namespace CONVOY_EXPORT convoy {

class Communicator;

namespace detail {
struct Group;
/// Null for a process that is alone.
Group* group_of(const Communicator& ranks);
}  // namespace detail

/// The processes, or ranks, that train one model together. Copies stand for the same ones.
/// All ranks make a communicator together, and then use it in the same order, from one thread.
class Communicator {
 public:
  /// This process alone.
  Communicator() = default;
  /// Those that `mpirun` or `srun` has started, or else this one alone. It starts MPI if nothing
  /// has yet, and then ends it when the program exits.
  static Communicator world();
  /// The ranks of the caller's own communicator, which is given as `MPI_Comm_c2f(comm)`.
  static Communicator from_mpi(int handle);

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;
  /// The GPU of this rank's place among those on its machine or, with no GPU there, the CPU.
  [[nodiscard]] Device device() const;

  /// Prints the message and ends every rank, so that none is left waiting for this one.
  [[noreturn]] void abort(std::string_view message, int exit_status = 1) const;

 private:
  friend detail::Group* detail::group_of(const Communicator& ranks);

  explicit Communicator(std::shared_ptr<detail::Group> group);

  std::shared_ptr<detail::Group> group_;
};

}  // namespace convoy
