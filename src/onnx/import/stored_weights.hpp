#pragma once

#include <vector>

#include "onnx/file.hpp"

namespace convoy::detail::onnx::importing {

/// A constant as the file has it. Most go straight into a tensor, and are never decoded.
struct StoredWeights {
  Array array;
  /// Whether the constant is the transpose of that matrix.
  bool is_transposed = false;
  /// If there are any, the array is of int8, or of uint8 around 128, and the constant is those
  /// levels times these: one scale for all, or one for each index along this axis of the array.
  std::vector<double> scales = {};
  size_t axis = 0;

  [[nodiscard]] std::vector<double> numbers() const;
  /// For an array of float32.
  [[nodiscard]] Tensor floats(const Shape& shape, Device device) const;

  /// Whether the constant is levels with a scale for each index along its first axis.
  [[nodiscard]] bool suits_dequantize() const;
  /// The operands of Dequantize.
  [[nodiscard]] Tensor levels(Device device) const;
  [[nodiscard]] Tensor filter_scales(Device device) const;

 private:
  /// The array in the constant's order.
  [[nodiscard]] Array arranged() const;
};

/// The distance between neighbours along an axis, in row-major order.
int64_t stride_along(const Shape& shape, size_t axis);

}  // namespace convoy::detail::onnx::importing
