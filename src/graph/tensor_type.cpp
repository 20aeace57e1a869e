#include "graph/tensor_type.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/errors.hpp"
#include "graph/attributes.hpp"

namespace convoy {

std::string_view to_string(DType dtype) { return detail::name_of(dtype); }

namespace detail {

int64_t bytes_of(DType dtype) {
  int64_t bytes = 0;
  visit_dtype(dtype, [&]<class T>(std::type_identity<T>) { bytes = sizeof(T); });
  return bytes;
}

bool is_float(DType dtype) {
  return dtype == DType::f32 || dtype == DType::f64 || dtype == DType::bf16;
}

DType compute_type(DType dtype) { return dtype == DType::bf16 ? DType::f32 : dtype; }

TensorType::TensorType(DType dtype, Shape shape) : dtype(dtype), shape(std::move(shape)) {
  if (rank() > max_rank) {
    fail<ShapeError>("{} has {} axes, and tensors have at most {}", *this, rank(), max_rank);
  }
  // Far beyond any memory, and small enough that sums of sizes cannot overflow either.
  constexpr int64_t most_elements = int64_t{1} << 48;
  int64_t elements = 1;
  for (const int64_t extent : this->shape) {
    if (extent < 0) fail<ShapeError>("{} has a negative size", *this);
    if (extent > most_elements / elements) fail<ShapeError>("{} is too large", *this);
    elements *= std::max<int64_t>(extent, 1);
  }
}

int64_t TensorType::size() const {
  return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies{});
}

Dims TensorType::strides() const {
  if (is_native()) return native_strides(shape);
  Dims strides{};
  std::ranges::copy(foreign_strides, strides.begin());
  return strides;
}

Dims native_strides(const Shape& shape) {
  if (shape.size() != 4) return row_major_strides(shape);
  return {shape[1] * shape[2] * shape[3], 1, shape[1] * shape[3], shape[1]};
}

Dims row_major_strides(const Shape& shape) {
  Dims strides{};
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides.at(axis) = stride;
    stride *= shape[axis];
  }
  return strides;
}

Dims broadcast_strides(const TensorType& type, int rank) {
  const Dims own = type.strides();
  Dims strides{};
  for (int axis = 0; axis < type.rank(); ++axis) {
    strides[rank - type.rank() + axis] = type.dim(axis) == 1 ? 0 : own[axis];
  }
  return strides;
}

bool is_stored_row_major(const Shape& shape) {
  return shape.size() != 4 || shape[1] == 1 || shape[2] * shape[3] == 1;
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

std::string to_string(const TensorType& type) {
  return fmt::format("{}{}", type.dtype, to_string(type.shape));
}

}  // namespace detail
}  // namespace convoy
