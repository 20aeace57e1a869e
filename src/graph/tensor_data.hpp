#pragma once

#include <memory>

#include "graph/graph.hpp"

namespace convoy::detail {

/// What a Tensor refers to: memory on a device, or a value of the graph being traced.
struct TensorData {
  TensorType type;
  Device device;
  std::shared_ptr<void> memory;
  /// Zero for a tensor that has memory.
  uint64_t trace_id = 0;
  ValueId value = 0;

  [[nodiscard]] bool is_traced() const { return trace_id != 0; }
};

inline const TensorType& type_of(const Tensor& tensor) { return data_of(tensor).type; }

/// Throws for a traced tensor.
CONVOY_EXPORT void* address_of(const Tensor& tensor);

/// An uninitialized tensor in the native layout.
CONVOY_EXPORT Tensor allocate_tensor(const TensorType& type, Device device);

/// Swaps the last two axes of [batch, rows, columns]. Neither address need be aligned.
void transpose_on_host(void* to, const void* from, DType dtype, int64_t batch, int64_t rows,
                       int64_t columns);

/// Copies from and to host memory that holds the tensor's own type in row-major order.
Tensor from_row_major_bytes(const void* bytes, const TensorType& type, Device device);
void to_row_major_bytes(const Tensor& tensor, void* bytes);

}  // namespace convoy::detail
