// What the parts of the extension module share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "base/errors.hpp"
#include "convoy/convoy.hpp"
#include "graph/tensor_type.hpp"

namespace convoy::python {

namespace nb = nanobind;
using namespace nb::literals;
using detail::fail;

/// Releases the GIL for a call into the library. It throws in a child that was forked during
/// another such call, whose locks nobody will ever give back.
class Unlocked {
 public:
  Unlocked();
  ~Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  PyThreadState* thread_;
};
inline constexpr nb::call_guard<Unlocked> unlocked{};

/// An argument that is a Tensor, or anything else with DLPack, whose memory it borrows.
class Array {
 public:
  /// False for an object that is neither. Any other failure waits until the tensor is used, since
  /// an exception here would be lost.
  bool load(nb::handle object) noexcept;

  operator const Tensor&() const;
  [[nodiscard]] bool is_read_only() const { return is_read_only_; }
  /// Throws if it is read-only.
  [[nodiscard]] const Tensor& writable() const;

 private:
  Tensor tensor_;
  bool is_read_only_ = false;
  std::exception_ptr failure_;
};

using MaybeArray = std::optional<Array>;
inline Tensor or_undefined(const MaybeArray& array) { return array ? Tensor(*array) : Tensor(); }
inline Tensors tensors_of(const std::vector<Array>& arrays) {
  return {arrays.begin(), arrays.end()};
}

/// The capsule of `Tensor.__dlpack__`.
nb::object export_tensor(const Tensor& tensor, std::optional<intptr_t> stream,
                         nb::handle max_version);
std::pair<int, int> dlpack_device_of(Device device);

/// Of bytes that need not be UTF-8, such as a file's name.
inline nb::str text_of(std::string_view bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeFSDefaultAndSize(bytes.data(), bytes.size()));
}

/// The enumerator at the place of `name` among `names`.
template <class Enum>
Enum chosen(std::string_view what, std::string_view name,
            std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end())
    fail<UsageError>("unknown {} '{}'; choose from {}", what, name, fmt::join(names, ", "));
  return static_cast<Enum>(found - names.begin());
}

/// NumPy's names, in the order of DType.
inline const std::initializer_list<std::string_view> dtype_names{
    "float32", "float64", "bfloat16", "uint8", "uint16", "int32", "int64"};
inline DType dtype_named(std::string_view name) {
  return chosen<DType>("dtype", name, dtype_names);
}
inline std::string numpy_name(DType dtype) {
  return std::string(dtype_names.begin()[static_cast<size_t>(dtype)]);
}

using OneOrTwo = std::variant<int64_t, std::array<int64_t, 2>>;
using OneTwoOrFour = std::variant<int64_t, std::array<int64_t, 2>, std::array<int64_t, 4>>;
Pair pair_of(const OneOrTwo& sizes);
Padding padding_of(const OneTwoOrFour& sizes);
inline Border border_named(std::string_view name) {
  return chosen<Border>("border", name, {"zeros", "circular", "reflect", "replicate"});
}

/// Calls a Python callback about a run's progress, and lets Python see Ctrl-C. An exception stops
/// the run in good order, and is thrown again by `finish`.
class ProgressRelay {
 public:
  using Callback = std::function<std::optional<bool>(Progress)>;
  explicit ProgressRelay(const std::optional<Callback>& callback) : callback_(&callback) {}

  bool operator()(const Progress& progress);
  void finish() const;

 private:
  const std::optional<Callback>* callback_;
  std::exception_ptr failure_;
};

void bind_tensor(nb::module_& module);
void bind_array_ops(nb::module_& ops);
void bind_layer_ops(nb::module_& ops);
void bind_layers(nb::module_& nn);
void bind_optimizers(nb::module_& module);
void bind_training(nb::module_& module);
void bind_model(nb::module_& module);
void bind_hosted(nb::module_& hosted);

}  // namespace convoy::python

template <>
struct nanobind::detail::type_caster<convoy::python::Array> {
  NB_TYPE_CASTER(convoy::python::Array, const_name("convoy._typing.Array"))

  bool from_python(handle object, uint32_t, cleanup_list*) noexcept { return value.load(object); }
};
