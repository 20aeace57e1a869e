// What `mpirun` or `srun` has set up: how many ranks there are, and which cores each may use.
#pragma once

#include <optional>
#include <string>

#include "convoy/communicator.hpp"

namespace convoy::detail {

/// Nothing if no launcher started this process.
std::optional<int> launched_ranks();

/// Has ranks that may use the same cores divide them, unless the user has chosen a thread count.
void share_cores(const Communicator& ranks);

/// Something if the launcher has bound this rank to one core and left others idle. All ranks ask.
std::optional<std::string> warn_of_binding(const Communicator& ranks);

}  // namespace convoy::detail
