// These tests run under mpirun, on every rank at once. So none may stop at a failed assertion.
#pragma once

#include <functional>

#include "support/testing.hpp"

namespace convoy::test {

int world_rank();
int world_size();

/// Has the first `size` ranks call `work`, with a communicator that the caller has made by MPI.
void on_first_ranks(int size, const std::function<void(const Communicator&)>& work);

}  // namespace convoy::test
