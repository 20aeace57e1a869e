
#include "binding.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::python {
namespace {

using Class = nb::class_<Tensor>;

/// `apply` takes two tensors, or a tensor and a number on either side.
template <class Apply>
void bind_arithmetic(Class& tensor, const char* name, const char* reflected, Apply apply) {
  const auto on_left = [apply](const Tensor& self, const std::variant<double, Array>& other) {
    const auto* number = std::get_if<double>(&other);
    return number ? apply(self, *number) : apply(self, Tensor(std::get<Array>(other)));
  };
  const auto on_right = [apply](const Tensor& self, const std::variant<double, Array>& other) {
    const auto* number = std::get_if<double>(&other);
    return number ? apply(*number, self) : apply(Tensor(std::get<Array>(other)), self);
  };
  tensor.def(name, on_left, nb::is_operator(), unlocked);
  tensor.def(reflected, on_right, nb::is_operator(), unlocked);
}

Tensor converted(const Tensor& tensor, const std::optional<std::string>& dtype,
                 const std::optional<std::string>& device) {
  const Device target = device ? Device::parse(*device) : tensor.device();
  const DType type = dtype ? dtype_named(*dtype) : tensor.dtype();
  return target == Device::cpu() ? tensor.to(type).to(target) : tensor.to(target).to(type);
}

nb::object dlpack(const Tensor& self, std::optional<intptr_t> stream, nb::handle max_version,
                  std::optional<std::pair<int, int>> dl_device, std::optional<bool> copy) {
  Tensor exported = self;
  const bool moves = dl_device && *dl_device != dlpack_device_of(self.device());
  if (moves && (*dl_device != dlpack_device_of(Device::cpu()) || copy == false))
    throw nb::buffer_error("the tensor can only be copied to the CPU");
  if (moves || copy == true) {
    const Unlocked scope;
    exported = moves ? self.to(Device::cpu()) : self.clone();
  }
  return export_tensor(exported, stream, max_version);
}

nb::object to_numpy(const Tensor& self) {
  Tensor on_host;
  {
    const Unlocked scope;
    on_host = (self.dtype() == DType::bf16 ? self.to(DType::f32) : self).to(Device::cpu());
  }
  return nb::module_::import_("numpy").attr("from_dlpack")(on_host);
}

void bind_exchange(Class& tensor) {
  tensor
      .def("__dlpack__", dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", [](const Tensor& self) { return dlpack_device_of(self.device()); })
      .def("numpy", to_numpy, nb::sig("def numpy(self) -> convoy._typing.NumpyArray"),
           "On the CPU, the same memory; from a GPU, a copy.")
      .def(
          "__array__",
          [](const Tensor& self, nb::handle dtype, nb::handle copy) {
            const nb::object numpy = nb::module_::import_("numpy");
            return numpy.attr(copy.is(nb::bool_(true)) ? "array" : "asarray")(to_numpy(self),
                                                                              dtype);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none(),
          nb::sig("def __array__(self, dtype: typing.Any = None, copy: bool | None = None) -> "
                  "convoy._typing.NumpyArray"));
  // So that NumPy leaves `array + tensor` to the tensor.
  tensor.attr("__array_priority__") = 100;
}

}  // namespace

void bind_tensor(nb::module_& module) {
  Class tensor(module, "Tensor", "An array on a device. Pictures are [N, C, H, W].");
  tensor
      .def_prop_ro(
          "shape", [](const Tensor& self) { return nb::tuple(nb::cast(self.shape())); },
          nb::sig("def shape(self) -> tuple[int, ...]"))
      .def_prop_ro("dtype", [](const Tensor& self) { return numpy_name(self.dtype()); })
      .def_prop_ro("device", [](const Tensor& self) { return to_string(self.device()); })
      .def("to", converted, "dtype"_a = nb::none(), nb::kw_only(), "device"_a = nb::none(),
           unlocked, "The tensor itself if it has that type and device, and otherwise a copy.")
      .def("clone", &Tensor::clone, unlocked)
      .def("item", &Tensor::item, unlocked)
      .def("__float__", &Tensor::item, unlocked)
      .def(
          "__bool__", [](const Tensor& self) { return self.item() != 0; }, unlocked)
      .def(
          "__format__",
          [](nb::handle self, const nb::str& format) {
            return nb::len(format) == 0 ? nb::repr(self)
                                        : nb::str(self.attr("item")().attr("__format__")(format));
          },
          nb::sig("def __format__(self, format: str, /) -> str"))
      .def(
          "__rmatmul__", [](const Tensor& b, const Array& a) { return matmul(a, b); },
          nb::is_operator(), unlocked)
      .def(
          "assign", [](const Tensor& self, const Array& value) { self.assign(value); }, "value"_a,
          unlocked, "Overwrites the elements.")
      .def(
          "__neg__", [](const Tensor& self) { return -self; }, unlocked)
      .def(
          "__matmul__", [](const Tensor& a, const Array& b) { return matmul(a, b); },
          nb::is_operator(), unlocked)
      .def("__repr__", [](const Tensor& self) {
        return fmt::format("<convoy.Tensor {} on {}>", detail::type_of(self), self.device());
      });
  bind_arithmetic(tensor, "__add__", "__radd__", std::plus{});
  bind_arithmetic(tensor, "__sub__", "__rsub__", std::minus{});
  bind_arithmetic(tensor, "__mul__", "__rmul__", std::multiplies{});
  bind_arithmetic(tensor, "__truediv__", "__rtruediv__", std::divides{});
  bind_exchange(tensor);

  module.def(
      "from_dlpack",
      [](const Array& array) {
        return array.is_read_only() ? Tensor(array).clone() : Tensor(array);
      },
      "array"_a, unlocked, "A tensor with the array's own memory, unless that is read-only.");
}

}  // namespace convoy::python
