// Memory that is shared with other libraries, and the order of their streams and Convoy's.
#include <nanobind/ndarray.h>

#include "binding.hpp"
#include "graph/backend.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::python {
namespace {

using detail::backend_of;
using Foreign = nb::ndarray<nb::ro>;

// DLPack's numbers for CUDA's default streams are also the runtime's own handles for them.
constexpr intptr_t no_ordering = -1;
constexpr intptr_t legacy_stream = 1;

nb::dlpack::dtype dlpack_dtype_of(DType dtype) {
  using enum nb::dlpack::dtype_code;
  constexpr std::array codes{Float, Float, Bfloat, UInt, UInt, Int, Int};
  return {static_cast<uint8_t>(codes.at(static_cast<size_t>(dtype))),
          static_cast<uint8_t>(8 * detail::bytes_of(dtype)), 1};
}

DType dtype_of_foreign(const Foreign& array) {
  for (size_t place = 0; place < dtype_names.size(); ++place) {
    if (dlpack_dtype_of(static_cast<DType>(place)) == array.dtype())
      return static_cast<DType>(place);
  }
  fail<ShapeError>("Convoy has no such type of {} bits; convert the array to one of {}",
                   array.dtype().bits, fmt::join(dtype_names, ", "));
}

Device device_of_foreign(nb::handle object) {
  const auto [kind, index] = nb::cast<std::pair<int, int>>(object.attr("__dlpack_device__")());
  if (kind == nb::device::cpu::value || kind == nb::device::cuda_host::value) return Device::cpu();
  if (kind == nb::device::cuda::value || kind == nb::device::cuda_managed::value)
    return Device::cuda(index);
  fail<ShapeError>("the array is on DLPack's device {}, which is neither the CPU nor CUDA", kind);
}

/// Given Convoy's stream, the producer has it wait for whatever still writes the array.
nb::object capsule_of(nb::handle object, Device device) {
  nb::dict arguments;
  if (device != Device::cpu())
    arguments["stream"] = reinterpret_cast<intptr_t>(backend_of(device).stream());
  try {
    return object.attr("__dlpack__")("max_version"_a = nb::make_tuple(1, 0), **arguments);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    return object.attr("__dlpack__")(**arguments);  // a producer from before DLPack 1
  }
}

/// Convoy's kernels may still be reading, and the producer would give the memory to another.
class Loan {
 public:
  Loan(Foreign array, Device device) : array_(std::move(array)), backend_(&backend_of(device)) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    try {
      // An upload waits as `synchronize` does, but leaves a kernel's fault for a call that can
      // throw.
      backend_->upload(nullptr, nullptr, 0);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a failed device runs nothing more
    }
  }

 private:
  Foreign array_;
  detail::Backend* backend_;
};

/// Likewise, the consumer's kernels may still be at work when it lets go.
struct Export {
  Tensor tensor;
  intptr_t stream;

  static void end(void* memory) noexcept try {
    const std::unique_ptr<Export> self(static_cast<Export*>(memory));
    detail::Backend& backend = backend_of(self->tensor.device());
    // Any other stream may have been destroyed since.
    if (self->stream != legacy_stream) return backend.wait_for_all_streams();
    backend.order(stream_of(legacy_stream), backend.stream());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): as above
  }

  static detail::Stream stream_of(intptr_t handle) { return std::bit_cast<detail::Stream>(handle); }
};

}  // namespace

bool Array::load(nb::handle object) noexcept try {
  if (nb::isinstance<Tensor>(object)) {
    tensor_ = nb::cast<Tensor>(object);
    return true;
  }
  if (!nb::hasattr(object, "__dlpack__")) return false;
  const Device device = device_of_foreign(object);
  const nb::object capsule = capsule_of(object, device);
  nb::ndarray<> changeable;
  is_read_only_ = !nb::try_cast(capsule, changeable);
  const Foreign array = is_read_only_ ? nb::cast<Foreign>(capsule) : Foreign(changeable);
  tensor_ = Tensor::borrow(const_cast<void*>(array.data()), dtype_of_foreign(array),
                           {array.shape_ptr(), array.shape_ptr() + array.ndim()},
                           {array.stride_ptr(), array.stride_ptr() + array.ndim()}, device,
                           std::make_shared<Loan>(array, device));
  return true;
} catch (...) {
  failure_ = std::current_exception();
  return true;
}

Array::operator const Tensor&() const {
  if (failure_) std::rethrow_exception(failure_);
  return tensor_;
}

const Tensor& Array::writable() const {
  if (is_read_only_) fail<UsageError>("an array that has to be written is read-only");
  return *this;
}

std::pair<int, int> dlpack_device_of(Device device) {
  return {device == Device::cpu() ? nb::device::cpu::value : nb::device::cuda::value, device.index};
}

nb::object export_tensor(const Tensor& tensor, std::optional<intptr_t> stream,
                         nb::handle max_version) {
  void* memory = detail::address_of(tensor);
  const intptr_t consumer = stream.value_or(0) == 0 ? legacy_stream : *stream;
  detail::Backend& backend = backend_of(tensor.device());
  if (consumer != no_ordering) backend.order(backend.stream(), Export::stream_of(consumer));

  const nb::capsule owner(new Export{tensor, consumer}, Export::end);
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const detail::Dims strides = detail::type_of(tensor).strides();
  const auto [kind, index] = dlpack_device_of(tensor.device());
  nb::ndarray<nb::array_api> array(memory, shape.size(), shape.data(), owner, strides.data(),
                                   dlpack_dtype_of(tensor.dtype()), kind, index);
  return array.cast().attr("__dlpack__")("max_version"_a = max_version);
}

}  // namespace convoy::python
