// The MPI plug-in: the ranks, what they tell each other, and sums in the host's memory.
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <numeric>
#include <utility>

#include "base/errors.hpp"
#include "comm/lifeline.hpp"
#include "comm/watchdog.hpp"
#include "graph/transport.hpp"

namespace convoy::detail {
namespace {

void check_mpi(int status, const char* doing) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail("MPI failed while {}: {}", doing, text.data());
}

int mpi_count(int64_t count) {
  if (!std::in_range<int>(count)) fail("MPI cannot send {} values at once", count);
  return static_cast<int>(count);
}

bool mpi_says(int (*question)(int*)) {
  int answer = 0;
  question(&answer);
  return answer != 0;
}

/// Finalizing waits for the other ranks, which may be waiting for one that has failed.
void end_mpi(int exit_status, void*) {
  if (mpi_says(MPI_Finalized)) return;
  if (exit_status != 0) MPI_Abort(MPI_COMM_WORLD, exit_status);
  MPI_Finalize();
}

MPI_Comm find_communicator(std::optional<int> handle) {
  if (mpi_says(MPI_Finalized)) fail("MPI has been finalized");
  if (!mpi_says(MPI_Initialized)) {
    if (handle) fail<UsageError>("from_mpi: MPI has not been initialized");
    int provided = 0;
    // Data is read, and compared between ranks, on a thread of its own.
    check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided), "starting");
    on_exit(end_mpi, nullptr);
    if (provided < MPI_THREAD_SERIALIZED) fail("this MPI was built without support for threads");
  }
  MPI_Comm found = handle ? MPI_Comm_f2c(*handle) : MPI_COMM_WORLD;
  if (found == MPI_COMM_NULL || found == MPI_Comm{})
    fail<UsageError>("from_mpi: {} is not the handle of a communicator", handle.value_or(0));
  return found;
}

/// A copy of a communicator, on which no message of its owner's can be taken for one of ours.
class PrivateCommunicator {
 public:
  explicit PrivateCommunicator(MPI_Comm original) {
    check_mpi(MPI_Comm_dup(original, &copy_), "copying the communicator");
    MPI_Comm_set_errhandler(copy_, MPI_ERRORS_RETURN);
  }
  ~PrivateCommunicator() {
    if (!mpi_says(MPI_Finalized)) MPI_Comm_free(&copy_);
  }
  PrivateCommunicator(const PrivateCommunicator&) = delete;
  PrivateCommunicator& operator=(const PrivateCommunicator&) = delete;

  [[nodiscard]] MPI_Comm get() const { return copy_; }

 private:
  MPI_Comm copy_ = MPI_COMM_NULL;
};

/// A sum that overlaps other work advances whenever this rank is inside MPI.
class MpiSummer final : public Summer {
 public:
  explicit MpiSummer(MPI_Comm ranks) : ranks_(ranks) {}

  void start(void* values, int64_t count, DType dtype, bool overlaps, Stream) override {
    MPI_Datatype type = dtype == DType::f64 ? MPI_DOUBLE : MPI_FLOAT;
    if (!overlaps) {
      check_mpi(MPI_Allreduce(MPI_IN_PLACE, values, mpi_count(count), type, MPI_SUM, ranks_.get()),
                "summing");
      return;
    }
    pending_.push_back(values);
    check_mpi(MPI_Iallreduce(MPI_IN_PLACE, values, mpi_count(count), type, MPI_SUM, ranks_.get(),
                             &requests_.emplace_back()),
              "starting a sum");
    int are_done = 0;
    check_mpi(MPI_Testall(mpi_count(std::ssize(requests_)), requests_.data(), &are_done,
                          MPI_STATUSES_IGNORE),
              "summing");
  }

  void finish(void* values, Stream) override {
    const auto index = std::ranges::find(pending_, values) - pending_.begin();
    if (index == std::ssize(pending_)) return;
    check_mpi(MPI_Wait(&requests_[index], MPI_STATUS_IGNORE), "summing");
    pending_.erase(pending_.begin() + index);
    requests_.erase(requests_.begin() + index);
  }

 private:
  PrivateCommunicator ranks_;
  std::vector<void*> pending_;
  std::vector<MPI_Request> requests_;
};

/// Ends this rank when one on its machine has died. The machine's first rank watches all the
/// others, and they watch the first.
class NeighbourWatch {
 public:
  NeighbourWatch(MPI_Comm machine, int rank, const std::vector<int>& neighbours) {
    const Lifeline::Address own = lifeline_.emplace().address();
    std::vector<Lifeline::Address> addresses(neighbours.size());
    check_mpi(MPI_Allgather(&own, sizeof(own), MPI_BYTE, addresses.data(), sizeof(own), MPI_BYTE,
                            machine),
              "finding this machine's ranks");
    for (size_t i = 0; i < neighbours.size(); ++i) {
      if ((i == 0) != (rank == neighbours[0])) watched_.try_emplace(neighbours[i], addresses[i]);
    }
    watchdog_.emplace(rank, [this] { return find_loss(); });
    // A program may finalize MPI, and exit, without destroying its communicators. Finalizing
    // deletes the attributes of MPI_COMM_SELF first.
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave, &key_, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key_, this);
  }
  ~NeighbourWatch() {
    if (mpi_says(MPI_Finalized)) return;
    MPI_Comm_delete_attr(MPI_COMM_SELF, key_);
    MPI_Comm_free_keyval(&key_);
  }
  NeighbourWatch(const NeighbourWatch&) = delete;
  NeighbourWatch& operator=(const NeighbourWatch&) = delete;

 private:
  static int leave(MPI_Comm, int, void* self, void*) {
    static_cast<NeighbourWatch*>(self)->lifeline_.reset();
    return MPI_SUCCESS;
  }

  [[nodiscard]] std::optional<std::string> find_loss() const {
    for (const auto& [rank, end] : watched_) {
      if (end.has_died()) return fmt::format("rank {} has died", rank);
    }
    return std::nullopt;
  }

  std::optional<Lifeline> lifeline_;
  std::map<int, LifelineEnd> watched_;
  std::optional<Watchdog> watchdog_;
  int key_ = MPI_KEYVAL_INVALID;
};

class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(MPI_Comm ranks) : ranks_(ranks), summer_(ranks) {
    MPI_Comm_rank(ranks, &rank_);
    MPI_Comm_size(ranks, &size_);
    MPI_Comm machine = MPI_COMM_NULL;
    check_mpi(
        MPI_Comm_split_type(ranks_.get(), MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine),
        "finding this machine's ranks");
    int count = 0;
    MPI_Comm_size(machine, &count);
    neighbours_.resize(count);
    check_mpi(MPI_Allgather(&rank_, 1, MPI_INT, neighbours_.data(), 1, MPI_INT, machine),
              "finding this machine's ranks");
    if (count > 1) watch_.emplace(machine, rank_, neighbours_);
    MPI_Comm_free(&machine);
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] const std::vector<int>& neighbours() const override { return neighbours_; }

  std::vector<std::string> gather(std::string_view bytes) override {
    const int length = mpi_count(std::ssize(bytes));
    std::vector<int> lengths(size_);
    check_mpi(MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, ranks_.get()),
              "gathering");
    std::string joined(mpi_count(std::reduce(lengths.begin(), lengths.end(), int64_t{0})), 0);
    std::vector<int> offsets(size_);
    std::exclusive_scan(lengths.begin(), lengths.end(), offsets.begin(), 0);
    check_mpi(MPI_Allgatherv(bytes.data(), length, MPI_CHAR, joined.data(), lengths.data(),
                             offsets.data(), MPI_CHAR, ranks_.get()),
              "gathering");
    std::vector<std::string> parts(size_);
    for (int rank = 0; rank < size_; ++rank)
      parts[rank] = joined.substr(offsets[rank], lengths[rank]);
    return parts;
  }

  Summer& host_summer() override { return summer_; }
  void abort(int exit_status) override { MPI_Abort(ranks_.get(), exit_status); }

 private:
  PrivateCommunicator ranks_;
  MpiSummer summer_;
  int rank_ = 0;
  int size_ = 1;
  std::vector<int> neighbours_;
  std::optional<NeighbourWatch> watch_;
};

}  // namespace
}  // namespace convoy::detail

extern "C" [[gnu::visibility("default")]] convoy::detail::Transport* convoy_make_transport_v1(
    std::optional<int> handle) {
  return new convoy::detail::MpiTransport(convoy::detail::find_communicator(handle));
}
