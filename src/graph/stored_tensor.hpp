#pragma once

#include "base/shared_bytes.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail {

/// As from_row_major_bytes. A mapped file's pages leave memory as they are read, so that even a
/// tensor that is most of a model is never held twice.
Tensor from_stored_bytes(const SharedBytes& bytes, const TensorType& type, Device device);

}  // namespace convoy::detail
