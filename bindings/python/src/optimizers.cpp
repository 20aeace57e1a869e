// convoy.optim
#include "binding.hpp"

namespace convoy::python {
namespace {

using namespace optim;

template <class AnyAdam>
void bind_adam(nb::module_& module, const char* name) {
  const AnyAdam usual;
  nb::class_<AnyAdam>(module, name)
      .def(nb::init<double, double, double, double, double>(), "rate"_a = usual.rate, nb::kw_only(),
           "beta1"_a = usual.beta1, "beta2"_a = usual.beta2, "epsilon"_a = usual.epsilon,
           "weight_decay"_a = usual.weight_decay);
}

void bind_rules(nb::module_& module) {
  const auto no_decay = "weight_decay"_a = 0.0;
  nb::class_<Sgd>(module, "Sgd")
      .def(nb::init<double, double, bool, double>(), "rate"_a = Sgd{}.rate, nb::kw_only(),
           "momentum"_a = Sgd{}.momentum, "nesterov"_a = Sgd{}.nesterov, no_decay);
  nb::class_<Momentum>(module, "Momentum")
      .def(nb::init<double, double, double>(), "rate"_a = Momentum{}.rate, nb::kw_only(),
           "momentum"_a = Momentum{}.momentum, no_decay);
  bind_adam<Adam>(module, "Adam");
  bind_adam<AdamW>(module, "AdamW");
  nb::class_<Adagrad>(module, "Adagrad")
      .def(nb::init<double, double, double>(), "rate"_a = Adagrad{}.rate, nb::kw_only(),
           "epsilon"_a = Adagrad{}.epsilon, no_decay);
  nb::class_<RmsProp>(module, "RmsProp")
      .def(nb::init<double, double, double, double>(), "rate"_a = RmsProp{}.rate, nb::kw_only(),
           "smoothing"_a = RmsProp{}.smoothing, "epsilon"_a = RmsProp{}.epsilon, no_decay);
  nb::class_<Muon>(module, "Muon")
      .def(nb::init<double, double, int64_t, double>(), "rate"_a = Muon{}.rate, nb::kw_only(),
           "momentum"_a = Muon{}.momentum, "iterations"_a = Muon{}.iterations, no_decay);
}

template <class Trained>
void add_constructor(nb::class_<Optimizer>& optimizer) {
  optimizer.def(
      "__init__",
      [](Optimizer* self, const Trained& trained, const Rule& rule, double norm, double clip) {
        new (self) Optimizer(trained, rule, {norm, clip});
      },
      "trained"_a, "rule"_a, nb::kw_only(), "max_gradient_norm"_a = 0.0, "weight_clip"_a = 0.0,
      nb::keep_alive<1, 2>());
}

}  // namespace

void bind_optimizers(nb::module_& module) {
  bind_rules(module);
  nb::class_<Optimizer> optimizer(
      module, "Optimizer",
      "Updates a module or a list of tensors. A step that is not finite changes nothing.");
  add_constructor<nn::Module>(optimizer);
  add_constructor<Tensors>(optimizer);
  optimizer
      .def(
          "minimize", [](Optimizer& self, const Tensor& loss) { return self.minimize(loss); },
          "loss"_a, unlocked, "One step, inside compile. Gives 1 if the step was finite.")
      .def("accumulate", &Optimizer::accumulate, "loss"_a, unlocked,
           "Adds a loss's gradients to a sum, inside compile.")
      .def(
          "step",
          [](Optimizer& self, const std::optional<std::vector<Array>>& gradients) {
            return gradients ? self.step(tensors_of(*gradients)) : self.step();
          },
          "gradients"_a = nb::none(), unlocked,
          "One step against these gradients, or else against that sum.")
      .def("set_rate", &Optimizer::set_rate, "rate"_a, unlocked)
      .def(
          "configure",
          [](Optimizer& self, const Tensor& parameter, double rate_factor,
             std::optional<double> weight_decay, std::optional<double> clip,
             bool frozen) { self.configure(parameter, {rate_factor, weight_decay, clip, frozen}); },
          "parameter"_a, nb::kw_only(), "rate_factor"_a = 1.0, "weight_decay"_a = nb::none(),
          "clip"_a = nb::none(), "frozen"_a = false, unlocked);

  nb::class_<MovingAverage>(module, "MovingAverage")
      .def(nb::init<const nn::Module&, double>(), "module"_a, "decay"_a, nb::keep_alive<1, 2>())
      .def("update", &MovingAverage::update, unlocked)
      .def("apply", &MovingAverage::apply, unlocked, "Overwrites the module's state.");
}

}  // namespace convoy::python
