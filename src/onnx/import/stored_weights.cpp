#include "onnx/import/stored_weights.hpp"

#include <cstring>

#include "graph/host_threads.hpp"
#include "graph/stored_tensor.hpp"
#include "onnx/elements.hpp"
#include "ops/quantization.hpp"

namespace convoy::detail::onnx::importing {
namespace {

template <size_t Width>
std::string transposed_bytes(const char* from, int64_t rows, int64_t columns) {
  constexpr int64_t block = 64 / Width;
  std::string bytes(rows * columns * Width, '\0');
  for_each_on_host(ceil_div(columns, block), rows * block, [=, to = bytes.data()](int64_t i) {
    const int64_t end = std::min(i * block + block, columns);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = i * block; column < end; ++column)
        std::memcpy(to + (column * rows + row) * Width, from + (row * columns + column) * Width,
                    Width);
    }
  });
  return bytes;
}

}  // namespace

int64_t stride_along(const Shape& shape, size_t axis) { return row_major_strides(shape).at(axis); }

Array StoredWeights::arranged() const {
  if (!is_transposed) return array;
  const auto transpose = array.type == ElementType::f32 ? transposed_bytes<4> : transposed_bytes<1>;
  return {array.type,
          {array.shape[1], array.shape[0]},
          transpose(array.bytes.data(), array.shape[0], array.shape[1])};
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
