// convoy._core, which the package's Python files publish.
#include <nanobind/stl/filesystem.h>

#include "binding.hpp"

namespace convoy::python {
namespace {

/// Each kind is also the built-in exception that Python's users would catch.
template <class Kind>
nb::handle bind_error(nb::module_& module, const char* name, const nb::tuple& bases) {
  nb::object type = nb::steal(
      PyErr_NewException(fmt::format("convoy._core.{}", name).c_str(), bases.ptr(), nullptr));
  module.attr(name) = type;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* raised) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Kind& error) {
          PyErr_SetObject(static_cast<PyObject*>(raised), text_of(error.what()).ptr());
        }
      },
      type.ptr());
  return type.release();  // the translator needs it for as long as the process lives
}

void bind_errors(nb::module_& module) {
  const nb::handle error =
      bind_error<Error>(module, "Error", nb::make_tuple(nb::handle(PyExc_Exception)));
  const auto and_also = [&](PyObject* built_in) {
    return nb::make_tuple(error, nb::handle(built_in));
  };
  bind_error<ShapeError>(module, "ShapeError", and_also(PyExc_ValueError));
  bind_error<UsageError>(module, "UsageError", and_also(PyExc_ValueError));
  bind_error<FileError>(module, "FileError", and_also(PyExc_OSError));
  bind_error<MemoryError>(module, "OutOfMemoryError", and_also(PyExc_MemoryError));
}

void bind_all(nb::module_& module) {
  // Plans and modules may rightly outlive the interpreter's last collection.
  nb::set_leak_warnings(false);
  module.attr("version") = CONVOY_VERSION;
  bind_errors(module);
  bind_tensor(module);
  module.def("seed", seed, "value"_a, unlocked,
             "Restarts the generator behind initial weights and random operators.");
  module.def("set_threads", set_threads, "count"_a, "Sets how many threads the CPU's kernels use.");
  module.def(
      "is_available", [](const std::string& device) { return Device::parse(device).available(); },
      "device"_a, unlocked,
      "Whether this build, on this machine, can use a device such as 'cuda'.");
  module.def(
      "synchronize", [](const std::string& device) { Device::parse(device).synchronize(); },
      "device"_a = "auto", unlocked, "Waits until the device has done all that Convoy gave it.");

  const auto part = [&](const char* name, std::initializer_list<void (*)(nb::module_&)> binders) {
    nb::module_ inner = module.def_submodule(name);
    for (const auto bind : binders) bind(inner);
  };
  part("ops", {bind_array_ops, bind_layer_ops});
  part("nn", {bind_layers});
  part("optim", {bind_optimizers});
  part("hosted", {bind_hosted});
  bind_training(module);
  bind_model(module);
}

}  // namespace
}  // namespace convoy::python

NB_MODULE(_core, module) { convoy::python::bind_all(module); }
