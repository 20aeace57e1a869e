// convoy.ops: arrays, activations and losses.

#include "operators.hpp"

namespace convoy::python {
namespace {

using Name = const std::string&;

void bind_creation(const Operators& def) {
  const auto dtype = "dtype"_a = "float32";
  const auto device = "device"_a = "cpu";
  def(
      "full",
      [](const Shape& shape, double value, Name type, Name on) {
        return Tensor::full(shape, value, dtype_named(type), Device::parse(on));
      },
      "shape"_a, "value"_a, dtype, device);
  def(
      "from_values",
      [](const Shape& shape, const std::vector<double>& values, Name type, Name on) {
        return Tensor::from_values(shape, values, Device::parse(on)).to(dtype_named(type));
      },
      "shape"_a, "values"_a, dtype, device, "From a flat list in row-major order.");
  def("to_values", [](const Array& x) { return Tensor(x).to_values<double>(); }, "x"_a);
  def(
      "randn",
      [](const Shape& shape, Name type, Name on) {
        return randn(shape, dtype_named(type), Device::parse(on));
      },
      "shape"_a, dtype, device);
  def(
      "eye",
      [](int64_t size, Name type, Name on) {
        return eye(size, dtype_named(type), Device::parse(on));
      },
      "size"_a, dtype, device);
  def("full_like", full_like, "x"_a, "value"_a);
}

void bind_algebra(const Operators& def) {
  using Binary = Tensor (*)(const Tensor&, const Tensor&);
  for (const auto& [name, function] : std::initializer_list<std::pair<const char*, Binary>>{
           {"add", operator+}, {"sub", operator-}, {"mul", operator*}, {"div", operator/},
           {"matmul", matmul}}) {
    def(name, function, "a"_a, "b"_a);
  }
  def("scale", [](const Array& x, double factor) { return Tensor(x) * factor; }, "x"_a, "factor"_a);
  def.unary({{"exp", exp},
             {"log", log},
             {"sqrt", sqrt},
             {"square", square},
             {"detach", detach},
             {"transpose", transpose},
             {"trace", trace}});
}

void bind_reductions(const Operators& def) {
  using Reduction = Tensor (*)(const Tensor&, const Axes&, bool);
  for (const auto& [name, function] : std::initializer_list<std::pair<const char*, Reduction>>{
           {"sum", sum}, {"mean", mean}, {"amax", amax}, {"amin", amin}}) {
    def(name, function, "x"_a, "axes"_a = nb::tuple(), "keep_axes"_a = false);
  }
  def("argmax", argmax, "x"_a, "axis"_a = 1);
  def.unary({{"sum_squares", sum_squares},
             {"max_abs", max_abs},
             {"mean_rows", mean_rows},
             {"center_samples", center_samples}});
}

void bind_shapes(const Operators& def) {
  def("reshape", reshape, "x"_a, "shape"_a, "A size of 0 keeps that axis, and one may be -1.");
  def.unary({{"flatten", flatten}});
  def("unflatten", unflatten, "x"_a, "sample"_a);
  def("permute", permute, "x"_a, "order"_a);
  def(
      "slice",
      [](const Array& x, int64_t axis, int64_t begin, std::optional<int64_t> end, int64_t step) {
        return slice(x, axis, begin, end.value_or(to_end), step);
      },
      "x"_a, "axis"_a, "begin"_a, "end"_a = nb::none(), "step"_a = 1);
  def(
      "concat",
      [](const std::vector<Array>& parts, int64_t axis) { return concat(tensors_of(parts), axis); },
      "parts"_a, "axis"_a = 1);
  def("get", convoy::get, "x"_a, "index"_a);
  def("set", convoy::set, "x"_a, "index"_a, "value"_a, "A copy with one element replaced.");
  def("add_at", add_at, "x"_a, "index"_a, "value"_a);
  def(
      "sample_batch",
      [](const Array& inputs, const Array& targets, int64_t count) {
        const Batch batch = sample_batch(inputs, targets, count);
        return std::pair(batch.inputs, batch.targets);
      },
      "inputs"_a, "targets"_a, "count"_a);
}

void bind_questions(nb::module_& ops, const Operators& def) {
  def("count_correct", count_correct, "scores"_a, "labels"_a);
  def("accuracy", accuracy, "scores"_a, "labels"_a);
  def("equal", convoy::equal, "a"_a, "b"_a);
  def("allclose", allclose, "a"_a, "b"_a, "rtol"_a = 1e-5, "atol"_a = 1e-8);
  nb::class_<Summary>(ops, "Summary")
      .def_ro("max", &Summary::max)
      .def_ro("min", &Summary::min)
      .def_ro("mean", &Summary::mean)
      .def_ro("has_nan", &Summary::has_nan)
      .def_ro("has_infinity", &Summary::has_infinity);
  def("summary", summary, "x"_a);
}

void bind_activations(const Operators& def) {
  def.unary({{"relu", relu},
             {"gelu", gelu},
             {"silu", silu},
             {"sigmoid", sigmoid},
             {"tanh", tanh},
             {"hardsigmoid", hardsigmoid},
             {"hardswish", hardswish},
             {"softplus", softplus},
             {"abs", abs},
             {"clamp01", clamp01},
             {"normal_cdf", normal_cdf},
             {"normal_quantile", normal_quantile},
             {"logistic_output", logistic_output}});
  def("leaky_relu", leaky_relu, "x"_a, "slope"_a = 0.01);
  def("prelu", prelu, "x"_a, "slopes"_a);
  def("elu", elu, "x"_a, "alpha"_a = 1.0);
  def("clamp", convoy::clamp, "x"_a, "low"_a, "high"_a);
  def("softmax", softmax, "x"_a, "axis"_a = 1);
  def("log_softmax", log_softmax, "x"_a, "axis"_a = 1);
}

void bind_losses(const Operators& def) {
  def(
      "softmax_cross_entropy",
      [](const Array& logits, const Array& targets, double smoothing, int64_t ignored,
         const MaybeArray& weights) {
        return softmax_cross_entropy(logits, targets, {smoothing, ignored, or_undefined(weights)});
      },
      "logits"_a, "targets"_a, nb::kw_only(), "label_smoothing"_a = 0.0, "ignored_label"_a = -100,
      "class_weights"_a = nb::none(), "The targets are int64 labels, or probabilities.");
  def("cross_entropy", cross_entropy, "probabilities"_a, "targets"_a);
  def("bce_with_logits", bce_with_logits, "logits"_a, "targets"_a);
  def("half_squared_error", half_squared_error, "y"_a, "targets"_a);
  def("mean_squared_error", mean_squared_error, "y"_a, "targets"_a);
  def("mean_absolute_error", mean_absolute_error, "y"_a, "targets"_a);
}

}  // namespace

void bind_array_ops(nb::module_& ops) {
  const Operators def(ops);
  bind_creation(def);
  bind_algebra(def);
  bind_reductions(def);
  bind_shapes(def);
  bind_questions(ops, def);
  bind_activations(def);
  bind_losses(def);
}

}  // namespace convoy::python
