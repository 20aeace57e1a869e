// convoy.nn
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/trampoline.h>

#include "binding.hpp"

namespace convoy::python {
namespace {

using nn::Init;
using nn::Module;

/// What a class in Python derives from.
class PythonModule : public Module {
 public:
  NB_TRAMPOLINE(Module);
  using Module::add;
  using Module::buffer;
  using Module::parameter;

  Tensor forward(const Tensor& x) override { NB_OVERRIDE_PURE(forward, x); }
};

constexpr Module& (Module::*add_child)(const std::string&,
                                       std::shared_ptr<Module>) = &PythonModule::add;

using Named = nb::typed<nb::dict, std::string, Tensor>;

Named by_name(const nn::NamedTensors& tensors) {
  Named named;
  for (const auto& [name, tensor] : tensors) named[name.c_str()] = tensor;
  return named;
}

/// A layer that becomes an attribute becomes a child too.
void set_attribute(nb::handle self, const nb::str& name, nb::handle value) {
  if (nb::isinstance<Module>(value)) {
    if (!nb::inst_ready(self)) fail<UsageError>("call super().__init__() before adding layers");
    (nb::cast<Module&>(self).*add_child)(name.c_str(), nb::cast<std::shared_ptr<Module>>(value));
  }
  if (PyObject_GenericSetAttr(self.ptr(), name.ptr(), value.ptr()) != 0) throw nb::python_error();
}

void bind_module(nb::module_& module) {
  nb::class_<Init>(module, "Init", "How a new parameter is filled.")
      .def_static("constant", Init::constant, "value"_a)
      .def_static("uniform", Init::uniform, "bound"_a)
      .def_static("normal", Init::normal, "deviation"_a);

  nb::class_<Module, PythonModule>(
      module, "Module",
      "A layer, or a network. It learns its input's channels, type and device from its first "
      "call.\n\nTo write one, define forward(self, x). Layers that are attributes are its "
      "children.")
      .def(nb::init<>())
      .def(
          "__call__", [](Module& self, const Array& x) { return self(x); }, "x"_a, unlocked)
      .def("__setattr__", set_attribute, "name"_a, "value"_a.none())
      .def(
          "parameters", [](const Module& self) { return by_name(self.parameters()); },
          "What training changes, under dotted names as in PyTorch.")
      .def(
          "state", [](const Module& self) { return by_name(self.state()); },
          "The parameters and the buffers.")
      .def_prop_rw("training", &Module::training, &Module::set_training)
      .def("parameter", &PythonModule::parameter, "name"_a, "shape"_a, "init"_a, unlocked,
           "In forward: the parameter of that name, made when it is first asked for.")
      .def("buffer", &PythonModule::buffer, "name"_a, "shape"_a, "init"_a, unlocked,
           "Likewise, for state that gradients do not change.");
}

/// A layer with weights. `make` takes its own arguments, and then its WeightOptions.
template <class Layer, class... Own, class... Names>
void bind_weighted(nb::module_& module, const char* name,
                   std::type_identity_t<Layer (*)(Own..., const nn::WeightOptions&)> make,
                   const Names&... names) {
  nb::class_<Layer, Module>(module, name)
      .def(
          "__init__",
          [make](Layer* self, Own... own, bool bias, double dropout, std::optional<Init> init) {
            new (self) Layer(make(own..., {bias, dropout, init}));
          },
          names..., nb::kw_only(), "bias"_a = true, "dropout"_a = 0.0, "init"_a = nb::none());
}

void bind_weighted_layers(nb::module_& module) {
  using Weights = const nn::WeightOptions&;
  bind_weighted<nn::Linear, int64_t>(
      module, "Linear",
      [](int64_t outputs, Weights weights) { return nn::Linear(outputs, weights); }, "outputs"_a);
  bind_weighted<nn::Conv2d, int64_t, OneOrTwo, OneOrTwo, OneTwoOrFour, OneOrTwo, int64_t,
                const char*>(
      module, "Conv2d",
      [](int64_t channels, OneOrTwo kernel, OneOrTwo stride, OneTwoOrFour padding,
         OneOrTwo dilation, int64_t groups, const char* border, Weights weights) {
        return nn::Conv2d(
            channels, pair_of(kernel),
            {pair_of(stride), padding_of(padding), pair_of(dilation), groups, border_named(border)},
            weights);
      },
      "channels"_a, "kernel"_a, "stride"_a = 1, "padding"_a = 0, "dilation"_a = 1, "groups"_a = 1,
      "border"_a = "zeros");
  bind_weighted<nn::ConvTranspose2d, int64_t, OneOrTwo, OneOrTwo, OneOrTwo, OneOrTwo, OneOrTwo,
                int64_t>(
      module, "ConvTranspose2d",
      [](int64_t channels, OneOrTwo kernel, OneOrTwo stride, OneOrTwo padding,
         OneOrTwo output_padding, OneOrTwo dilation, int64_t groups, Weights weights) {
        return nn::ConvTranspose2d(
            channels, pair_of(kernel),
            {pair_of(stride), pair_of(padding), pair_of(output_padding), pair_of(dilation), groups},
            weights);
      },
      "channels"_a, "kernel"_a, "stride"_a = 1, "padding"_a = 0, "output_padding"_a = 0,
      "dilation"_a = 1, "groups"_a = 1);
  bind_weighted<nn::PassThroughConv2d, int64_t, OneOrTwo, int64_t, bool>(
      module, "PassThroughConv2d",
      [](int64_t channels, OneOrTwo kernel, int64_t freeze, bool relu, Weights weights) {
        return nn::PassThroughConv2d(channels, pair_of(kernel), {freeze, relu}, weights);
      },
      "channels"_a, "kernel"_a, "freeze"_a = 0, "relu"_a = false);
  bind_weighted<nn::LocallyConnected, int64_t, OneOrTwo>(
      module, "LocallyConnected",
      [](int64_t channels, OneOrTwo kernel, Weights weights) {
        return nn::LocallyConnected(channels, pair_of(kernel), weights);
      },
      "channels"_a, "kernel"_a);
}

/// `make` gives the layer.
template <class Layer, class... Own, class... Names>
void bind_layer(nb::module_& module, const char* name, Layer (*make)(Own...),
                const Names&... names) {
  nb::class_<Layer, Module>(module, name)
      .def(
          "__init__", [make](Layer* self, Own... own) { new (self) Layer(make(own...)); },
          names...);
}

void bind_other_layers(nb::module_& module) {
  const auto epsilon = "epsilon"_a = 1e-5;
  bind_layer(module, "PositionBias", +[] { return nn::PositionBias(); });
  bind_layer(module, "PositionAffine", +[] { return nn::PositionAffine(); });
  bind_layer(module, "Prelu", +[] { return nn::Prelu(); });
  bind_layer(
      module, "BatchNorm",
      +[](double least, double momentum) { return nn::BatchNorm({least, momentum}); }, epsilon,
      "momentum"_a = 0.1);
  bind_layer(
      module, "GroupNorm",
      +[](int64_t groups, double least) { return nn::GroupNorm(groups, {least}); }, "groups"_a,
      epsilon);
  bind_layer(
      module, "Encoding", +[](int64_t codewords) { return nn::Encoding(codewords); },
      "codewords"_a = 32);
  bind_layer(
      module, "InstanceNorm",
      +[](double least) { return nn::InstanceNorm(nn::NormOptions{least}); }, epsilon);
  bind_layer(
      module, "LayerNorm",
      +[](int64_t first_axis, double least) { return nn::LayerNorm(first_axis, {least}); },
      "first_axis"_a = 1, epsilon);
  bind_layer(
      module, "Dropout", +[](double probability) { return nn::Dropout(probability); },
      "probability"_a = 0.5);
  bind_layer(
      module, "RandomCrop2d", +[](OneOrTwo size) { return nn::RandomCrop2d(pair_of(size)); },
      "size"_a);
  bind_layer(
      module, "FadingNoiseChannels",
      +[](int64_t count, double deviation, bool whole_picture) {
        return nn::FadingNoiseChannels(count, {deviation, whole_picture});
      },
      "count"_a, "deviation"_a = 1.0, "whole_picture"_a = false);
  const auto pooling = []<class Layer>(std::type_identity<Layer>) {
    return +[](OneOrTwo window, OneOrTwo stride, OneOrTwo padding) {
      return Layer(pair_of(window), {pair_of(stride), pair_of(padding)});
    };
  };
  bind_layer(module, "MaxPool2d", pooling(std::type_identity<nn::MaxPool2d>{}), "window"_a,
             "stride"_a = 0, "padding"_a = 0);
  bind_layer(module, "AvgPool2d", pooling(std::type_identity<nn::AvgPool2d>{}), "window"_a,
             "stride"_a = 0, "padding"_a = 0);
}

}  // namespace

void bind_layers(nb::module_& nn) {
  bind_module(nn);
  bind_weighted_layers(nn);
  bind_other_layers(nn);
}

}  // namespace convoy::python
