#include "ops/cases/case.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "graph/tensor_data.hpp"

namespace convoy::test {
namespace {

constinit const CaseFamily* last_family = nullptr;

DType dtype_for(const Input& input, const Target& target) {
  if (input.kind == Input::Kind::integer) return input.integer_type;
  return input.kind == Input::Kind::data ? target.dtype : detail::compute_type(target.dtype);
}

}  // namespace

bool Case::is_smooth() const {
  return std::ranges::none_of(
      inputs, [](const Input& input) { return input.has_gradient && !input.values.empty(); });
}

CaseFamily::CaseFamily(void (*add)(Cases&)) noexcept
    : add(add), next(std::exchange(last_family, this)) {}

const Cases& all_cases() {
  static const Cases cases = [] {
    Cases found;
    for (const CaseFamily* family = last_family; family; family = family->next) family->add(found);
    return found;
  }();
  return cases;
}

// Float32's is tight enough to expose TF32, whose error is about 3e-4.
double Target::tolerance() const {
  if (is_coarse()) return 2e-2;
  return dtype == DType::f32 ? 2e-5 : 1e-11;
}

const std::vector<Target>& all_targets() {
  static const std::vector<Target> targets{
      {"cpu_f64", Device::cpu(), DType::f64},     {"cpu_f32", Device::cpu(), DType::f32},
      {"cuda_f64", Device::cuda(), DType::f64},   {"cuda_f32", Device::cuda(), DType::f32},
      {"cuda_bf16", Device::cuda(), DType::bf16}, {"cuda_mixed", Device::cuda(), DType::f32, true}};
  return targets;
}

Arrays draw_inputs(const Case& tested, const Target& target) {
  std::seed_seq seeds(tested.name.begin(), tested.name.end());
  std::mt19937_64 random(seeds);
  Arrays arrays;
  for (const Input& input : tested.inputs) {
    const Array drawn = generate(input.shape, [&](const Index&) {
      double unit = static_cast<double>(random() >> 11) * 0x1p-53;
      // On a coarse grid, values that differ still do after a rounding to bfloat16, so the same
      // element wins a maximum.
      if (target.is_coarse() && input.kind == Input::Kind::data)
        unit = (std::floor(unit * 32) + 0.5) / 32;
      const double value = input.low + unit * (input.high - input.low);
      return input.kind == Input::Kind::integer ? std::floor(value) : value;
    });
    const bool is_narrow = target.mixed && input.kind == Input::Kind::data;
    const Array& chosen = input.values.empty() ? drawn : Array{input.shape, input.values};
    arrays.push_back(
        Array::of(chosen.to_tensor(is_narrow ? DType::bf16 : dtype_for(input, target))));
  }
  return arrays;
}

Tensors to_tensors(const Case& tested, const Arrays& inputs, const Target& target) {
  Tensors tensors;
  for (size_t i = 0; i < inputs.size(); ++i) {
    tensors.push_back(inputs[i].to_tensor(dtype_for(tested.inputs[i], target), target.device));
  }
  return tensors;
}

Array upstream_for(const Shape& shape) {
  std::mt19937_64 random(shape.size());
  return generate(shape,
                  [&](const Index&) { return (static_cast<double>(random() % 32) - 11.5) / 16; });
}

detail::TracedFunction trace_case(const Case& tested, const Arrays& inputs, const Target& target) {
  const Tensors tensors = to_tensors(tested, inputs, target);
  Tensors sources;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (tested.inputs[i].has_gradient) sources.push_back(tensors[i]);
  }
  const auto body = [&](const Tensors&) {
    Tensors results{tested.run(tensors)};
    if (sources.empty()) return results;
    const Tensor& y = results.front();
    const Tensor weights =
        Tensor::from_values(y.shape(), upstream_for(y.shape()).values, y.device());
    const Tensors gradients = grad(sum(y * weights.to(y.dtype())), sources);
    results.insert(results.end(), gradients.begin(), gradients.end());
    return results;
  };
  return detail::trace_function(body, {});
}

Arrays run_case(const Case& tested, const Arrays& inputs, const Target& target, bool plain) {
  const detail::TracedFunction function = trace_case(tested, inputs, target);
  const auto plan = std::make_shared<detail::Plan>(
      function.graph, target.device, detail::PlanOptions{target.mixed, {.plain = plain}});
  const Tensors outputs = plan->allocate_outputs();
  for (const Tensor& output : outputs) {
    const double poison = detail::is_float(output.dtype()) ? NAN : 77;
    output.assign(Tensor::full(output.shape(), poison, output.dtype(), target.device));
  }
  detail::Executor executor(plan);
  executor.bind(function.captured, outputs);
  executor.run();
  Arrays results;
  for (const Tensor& output : outputs) results.push_back(Array::of(output));
  return results;
}

}  // namespace convoy::test
