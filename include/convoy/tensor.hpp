#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "convoy/device.hpp"
#include "convoy/dtype.hpp"

namespace CONVOY_EXPORT convoy {

class Tensor;

namespace detail {
struct TensorData;
const TensorData& data_of(const Tensor& tensor);
Tensor tensor_with(TensorData data);
}  // namespace detail

/// Sizes, outermost first. Pictures are [N, C, H, W], however they are stored.
using Shape = std::vector<int64_t>;

/// An array on a device. Copies of a Tensor share its elements.
///
/// Operators run at once, except inside `compile` and `grad`, where the same calls build a graph:
/// there a result has a type and a shape, but no elements to read.
class Tensor {
 public:
  Tensor() = default;

  /// Copies `values`, which are in row-major order.
  template <class T = float>
  static Tensor from_values(const Shape& shape, const std::vector<T>& values, Device device = {}) {
    return from_row_major(values.data(), values.size(), dtype_of<T>(), shape, device);
  }
  static Tensor full(const Shape& shape, double value, DType dtype = DType::f32,
                     Device device = {});
  /// Views the caller's memory without a copy. Strides count elements. `owner`, if given, is
  /// kept for as long as the tensor is.
  static Tensor borrow(void* memory, DType dtype, const Shape& shape, const Shape& strides,
                       Device device = {}, const std::shared_ptr<void>& owner = nullptr);

  [[nodiscard]] bool defined() const { return data_ != nullptr; }
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] Device device() const;
  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] int64_t rank() const;
  /// The size of one axis; -1 is the last.
  [[nodiscard]] int64_t dim(int64_t axis) const;
  /// The number of elements.
  [[nodiscard]] int64_t size() const;

  /// This tensor itself when it already has that type or device, and otherwise a copy.
  [[nodiscard]] Tensor to(DType dtype) const;
  [[nodiscard]] Tensor to(Device device) const;
  /// A copy that shares nothing with this tensor.
  [[nodiscard]] Tensor clone() const;

  /// The elements in row-major order, converted to T.
  template <class T = float>
  [[nodiscard]] std::vector<T> to_values() const {
    std::vector<T> values(size());
    to_row_major(values.data(), dtype_of<T>());
    return values;
  }
  /// The value of a tensor of one element.
  [[nodiscard]] double item() const;

  /// Overwrites the elements, for every copy of this Tensor. Inside `compile` the write happens
  /// with the next optimizer step, and only if that step is finite; with no step, at the end.
  void assign(const Tensor& value) const;

 private:
  friend const detail::TensorData& detail::data_of(const Tensor& tensor);
  friend Tensor detail::tensor_with(detail::TensorData data);

  static Tensor from_row_major(const void* values, size_t count, DType dtype, const Shape& shape,
                               Device device);
  void to_row_major(void* values, DType dtype) const;

  std::shared_ptr<detail::TensorData> data_;
};

using Tensors = std::vector<Tensor>;

/// Restarts the generator behind initial weights and random operators. A plan keeps the stream
/// that it was made with.
void seed(uint64_t value);

}  // namespace convoy
