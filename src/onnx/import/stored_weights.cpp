#include "onnx/import/stored_weights.hpp"

#include "graph/stored_tensor.hpp"
#include "graph/tensor_data.hpp"
#include "onnx/elements.hpp"
#include "ops/quantization.hpp"

namespace convoy::detail::onnx::importing {

int64_t stride_along(const Shape& shape, size_t axis) { return row_major_strides(shape).at(axis); }

Array StoredWeights::arranged() const {
  if (!is_transposed) return array;
  std::string bytes(array.bytes.size(), '\0');
  transpose_on_host(bytes.data(), array.bytes.data(),
                    array.type == ElementType::f32 ? DType::f32 : DType::u8, 1, array.shape[0],
                    array.shape[1]);
  return {array.type, {array.shape[1], array.shape[0]}, std::move(bytes)};
}

std::vector<double> StoredWeights::numbers() const {
  const Array ordered = arranged();
  std::vector<double> numbers = numbers_of(ordered);
  if (scales.empty()) return numbers;
  const int64_t stride = stride_along(ordered.shape, is_transposed ? 1 - axis : axis);
  const int zero_point = array.type == ElementType::u8 ? Dequantize::zero_point : 0;
  for (size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = static_cast<float>((numbers[i] - zero_point) * scales[i / stride % scales.size()]);
  return numbers;
}

Tensor StoredWeights::floats(const Shape& shape, Device device) const {
  Tensor tensor = from_stored_bytes(arranged().bytes, {DType::f32, shape}, device);
  if (is_transposed) array.bytes.page_out();
  return tensor;
}

bool StoredWeights::suits_dequantize() const {
  return scales.size() == 1 || (!scales.empty() && axis == (is_transposed ? 1U : 0U));
}

Tensor StoredWeights::levels(Device device) const {
  const Array ordered = arranged();
  std::string bytes(ordered.bytes.view());
  array.bytes.page_out();
  const int flipped = array.type == ElementType::i8 ? Dequantize::zero_point : 0;
  for (char& level : bytes) level = static_cast<char>(level ^ flipped);
  return from_row_major_bytes(bytes.data(), {DType::u8, ordered.shape}, device);
}

Tensor StoredWeights::filter_scales(Device device) const {
  std::vector<float> each(scales.begin(), scales.end());
  each.resize(array.shape[is_transposed ? 1 : 0], static_cast<float>(scales.front()));
  return Tensor::from_values({std::ssize(each)}, each, device);
}

}  // namespace convoy::detail::onnx::importing
