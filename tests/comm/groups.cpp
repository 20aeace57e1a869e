#include "comm/groups.hpp"

#include <mpi.h>

namespace convoy::test {

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int world_size() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

void on_first_ranks(int size, const std::function<void(const Communicator&)>& work) {
  MPI_Comm first = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank() < size ? 0 : MPI_UNDEFINED, 0, &first);
  if (first == MPI_COMM_NULL) return;
  const Communicator ranks = Communicator::from_mpi(MPI_Comm_c2f(first));
  MPI_Comm_free(&first);
  try {
    work(ranks);
  } catch (const Error& error) {
    ranks.abort(error.what());
  }
}

}  // namespace convoy::test

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  // NCCL lets ranks share a GPU only if it takes them for separate machines.
  setenv("NCCL_HOSTID", std::to_string(convoy::test::world_rank()).c_str(), 1);
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  setenv("NCCL_IB_DISABLE", "1", 1);
  convoy::set_threads(1);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
