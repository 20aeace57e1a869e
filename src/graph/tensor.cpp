// A tensor's storage, and its traffic with the host. What needs an operator is in ops/convert.cpp.
#include <algorithm>
#include <cstring>

#include "base/errors.hpp"
#include "graph/backend.hpp"
#include "graph/host_threads.hpp"
#include "graph/stored_tensor.hpp"

namespace convoy {
namespace detail {
namespace {

/// Kernels load 16 bytes at a time.
constexpr uintptr_t kernel_alignment = 16;

void convert_on_host(void* to, DType to_type, const void* from, DType from_type, int64_t count) {
  visit_dtype(to_type, [&]<class To>(std::type_identity<To>) {
    visit_dtype(from_type, [&]<class From>(std::type_identity<From>) {
      std::transform(static_cast<const From*>(from), static_cast<const From*>(from) + count,
                     static_cast<To*>(to), convert<To, From>);
    });
  });
}

Tensor with_memory(const TensorType& type, Device device, std::shared_ptr<void> memory) {
  return tensor_with({type, device, std::move(memory)});
}

Tensor in_native_layout(const Tensor& tensor) {
  return type_of(tensor).is_native() ? tensor : tensor.clone();
}

}  // namespace

const TensorData& data_of(const Tensor& tensor) {
  if (!tensor.data_) fail("an undefined tensor was used");
  return *tensor.data_;
}

Tensor tensor_with(TensorData data) {
  Tensor tensor;
  tensor.data_ = std::make_shared<TensorData>(std::move(data));
  return tensor;
}

void* address_of(const Tensor& tensor) {
  if (data_of(tensor).is_traced()) {
    fail("{} has no elements to read, as it was made inside compile or grad; return it instead",
         type_of(tensor));
  }
  return data_of(tensor).memory.get();
}

Tensor allocate_tensor(const TensorType& type, Device device) {
  return with_memory({type.dtype, type.shape}, device, backend_of(device).allocate(type.bytes()));
}

void transpose_on_host(void* to, const void* from, DType dtype, int64_t batch, int64_t rows,
                       int64_t columns) {
  visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
    // A task reads whole cache lines.
    constexpr int64_t block = 64 / sizeof(T);
    const int64_t blocks = ceil_div(columns, block);
    for_each_on_host(batch * blocks, rows * block, [=](int64_t task) {
      const int64_t matrix = task / blocks * rows * columns, first = task % blocks * block;
      for (int64_t row = 0; row < rows; ++row) {
        for (int64_t column = first; column < std::min(first + block, columns); ++column) {
          std::memcpy(
              static_cast<std::byte*>(to) + (matrix + column * rows + row) * sizeof(T),
              static_cast<const std::byte*>(from) + (matrix + row * columns + column) * sizeof(T),
              sizeof(T));
        }
      }
    });
  });
}

Tensor from_row_major_bytes(const void* bytes, const TensorType& type, Device device) {
  const bool reorders = !is_stored_row_major(type.shape);
  Tensor tensor = allocate_tensor(type, reorders ? Device::cpu() : device);
  if (!reorders) {
    backend_of(device).upload(address_of(tensor), bytes, type.bytes());
    return tensor;
  }
  transpose_on_host(address_of(tensor), bytes, type.dtype, type.dim(0), type.dim(1),
                    type.dim(2) * type.dim(3));
  if (device == Device::cpu()) return tensor;
  Tensor uploaded = allocate_tensor(type, device);
  backend_of(device).upload(address_of(uploaded), address_of(tensor), type.bytes());
  return uploaded;
}

Tensor from_stored_bytes(const SharedBytes& bytes, const TensorType& type, Device device) {
  if (device != Device::cpu() || !is_stored_row_major(type.shape)) {
    Tensor tensor = from_row_major_bytes(bytes.data(), type, device);
    bytes.page_out();
    return tensor;
  }
  constexpr int64_t piece = 8 << 20;
  Tensor tensor = allocate_tensor(type, device);
  for (int64_t at = 0; at < type.bytes(); at += piece) {
    std::memcpy(static_cast<char*>(address_of(tensor)) + at, bytes.data() + at,
                std::min(piece, type.bytes() - at));
    bytes.page_out();
  }
  return tensor;
}

void to_row_major_bytes(const Tensor& tensor, void* bytes) {
  const TensorType& given = type_of(tensor);
  if (!given.is_packed() && given.strides() == row_major_strides(given.shape))
    return backend_of(tensor.device()).download(bytes, address_of(tensor), given.bytes());
  const Tensor native = in_native_layout(tensor);
  const TensorType& type = type_of(native);
  Backend& backend = backend_of(native.device());
  if (is_stored_row_major(type.shape)) {
    backend.download(bytes, address_of(native), type.bytes());
    return;
  }
  std::vector<std::byte> stored(type.bytes());
  backend.download(stored.data(), address_of(native), type.bytes());
  transpose_on_host(bytes, stored.data(), type.dtype, type.dim(0), type.dim(2) * type.dim(3),
                    type.dim(1));
}

}  // namespace detail

using namespace detail;

DType Tensor::dtype() const { return data_of(*this).type.dtype; }
Device Tensor::device() const { return data_of(*this).device; }
const Shape& Tensor::shape() const { return data_of(*this).type.shape; }
int64_t Tensor::rank() const { return data_of(*this).type.rank(); }
int64_t Tensor::size() const { return data_of(*this).type.size(); }

int64_t Tensor::dim(int64_t axis) const {
  if (axis < -rank() || axis >= rank())
    fail<ShapeError>("{} has no axis {}", data_of(*this).type, axis);
  return shape()[axis < 0 ? axis + rank() : axis];
}

Tensor Tensor::from_row_major(const void* values, size_t count, DType dtype, const Shape& shape,
                              Device device) {
  const TensorType type(dtype, shape);
  if (std::cmp_not_equal(count, type.size())) {
    fail<ShapeError>("from_values: {} takes {} values, not {}", type, type.size(), count);
  }
  return from_row_major_bytes(values, type, device);
}

void Tensor::to_row_major(void* values, DType dtype) const {
  if (dtype == this->dtype()) {
    to_row_major_bytes(*this, values);
    return;
  }
  std::vector<std::byte> bytes(data_of(*this).type.bytes());
  to_row_major_bytes(*this, bytes.data());
  convert_on_host(values, dtype, bytes.data(), this->dtype(), size());
}

Tensor Tensor::full(const Shape& shape, double value, DType dtype, Device device) {
  Tensor tensor = allocate_tensor({dtype, shape}, device);
  const int64_t bytes = type_of(tensor).bytes();
  if (bytes == 0) return tensor;
  // One element is uploaded, and the device doubles what it has.
  double element = 0;
  convert_on_host(&element, dtype, &value, DType::f64, 1);
  Backend& backend = backend_of(device);
  auto* memory = static_cast<std::byte*>(address_of(tensor));
  backend.upload(memory, &element, bytes_of(dtype));
  for (int64_t filled = bytes_of(dtype); filled < bytes; filled *= 2) {
    backend.copy(memory + filled, memory, std::min(filled, bytes - filled));
  }
  return tensor;
}

Tensor Tensor::borrow(void* memory, DType dtype, const Shape& shape, const Shape& strides,
                      Device device, const std::shared_ptr<void>& owner) {
  TensorType type(dtype, shape);
  if (strides.size() != shape.size()) {
    fail<ShapeError>("borrow: {} needs {} strides, not {}", type, shape.size(), strides.size());
  }
  const auto address = reinterpret_cast<uintptr_t>(memory);
  if (address % bytes_of(dtype) != 0 || (!memory && type.size() > 0)) {
    fail("borrow: the memory for {} is null or misaligned", type);
  }
  const Dims native = native_strides(shape);
  bool is_native = address % kernel_alignment == 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    is_native &= shape[axis] == 1 || strides[axis] == native.at(axis);
  }
  if (!is_native) type.foreign_strides = strides;
  return with_memory(type, device, {owner, memory});
}

Tensor Tensor::to(Device device) const {
  if (device == this->device()) return *this;
  if (this->device() != Device::cpu() && device != Device::cpu()) {
    return to(Device::cpu()).to(device);
  }
  const Tensor source = in_native_layout(*this);
  Tensor target = allocate_tensor(type_of(source), device);
  const int64_t bytes = type_of(source).bytes();
  if (device == Device::cpu()) {
    backend_of(source.device()).download(address_of(target), address_of(source), bytes);
  } else {
    backend_of(device).upload(address_of(target), address_of(source), bytes);
  }
  return target;
}

double Tensor::item() const {
  if (size() != 1) fail<ShapeError>("item: {} is not a single value", data_of(*this).type);
  return to_values<double>().front();
}

}  // namespace convoy
