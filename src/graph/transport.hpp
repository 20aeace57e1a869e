// What the MPI and NCCL plug-ins offer. Nothing above this interface knows either library.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/backend.hpp"

namespace convoy::detail {

/// Sums over the ranks, in one device's memory. Every rank starts them in the same order.
class Summer {
 public:
  virtual ~Summer() = default;

  /// Begins to replace the f32 or f64 values with their sum, which has the same bits on all ranks.
  /// `overlaps` says that there is other work to do before the sum is needed.
  virtual void start(void* values, int64_t count, DType dtype, bool overlaps, Stream stream) = 0;
  /// Has later work on the stream wait for the sum that was started on these values.
  virtual void finish(void* values, Stream stream) = 0;
};

class Transport {
 public:
  virtual ~Transport() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// The ranks on this machine, in order, with this one among them.
  [[nodiscard]] virtual const std::vector<int>& neighbours() const = 0;

  /// Gives each rank the bytes of all.
  virtual std::vector<std::string> gather(std::string_view bytes) = 0;
  virtual Summer& host_summer() = 0;
  virtual void abort(int exit_status) = 0;
};

/// What a Communicator refers to. Plans keep it alive, so it outlasts their CUDA graphs.
struct Group {
  std::unique_ptr<Transport> transport;
  /// By the GPU's index.
  std::map<int, std::unique_ptr<Summer>> gpu_summers = {};
};

/// Takes the Fortran handle of an MPI communicator, or nothing for the world's.
using TransportEntryPoint = Transport*(std::optional<int> handle);
inline constexpr const char* transport_entry_point = "convoy_make_transport_v1";

using SummerEntryPoint = Summer*(Transport& transport, int device_index);
inline constexpr const char* summer_entry_point = "convoy_make_summer_v1";

}  // namespace convoy::detail
