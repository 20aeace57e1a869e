// What convoy.torch is built on. Tensors are addresses here, which only that package passes.
#include "plan/hosted.hpp"

#include "binding.hpp"
#include "graph/trace.hpp"
#include "ops/batch_norm.hpp"

namespace convoy::python {
namespace {

using detail::HostedPasses;
using detail::HostedPlan;
using Specs = std::vector<std::pair<std::string, Shape>>;

detail::Types types_of(const Specs& specs) {
  detail::Types types;
  for (const auto& [dtype, shape] : specs) types.emplace_back(dtype_named(dtype), shape);
  return types;
}

std::vector<void*> pointers_of(const std::vector<uintptr_t>& addresses) {
  std::vector<void*> pointers(addresses.size());
  std::ranges::transform(addresses, pointers.begin(),
                         [](uintptr_t address) { return std::bit_cast<void*>(address); });
  return pointers;
}

void bind_hosted_plans(nb::module_& module) {
  nb::class_<HostedPlan>(module, "Plan")
      .def_static(
          "of",
          [](const detail::Body& body, const Specs& inputs, const std::string& device) {
            return HostedPlan::of(body, types_of(inputs), Device::parse(device));
          },
          "body"_a, "inputs"_a, "device"_a, unlocked)
      .def_prop_ro("outputs",
                   [](const HostedPlan& self) {
                     Specs specs;
                     for (const detail::TensorType& type : self.outputs())
                       specs.emplace_back(numpy_name(type.dtype), type.shape);
                     return specs;
                   })
      .def_prop_ro("arena_bytes", &HostedPlan::arena_bytes)
      .def(
          "run",
          [](const HostedPlan& self, const std::vector<uintptr_t>& inputs,
             const std::vector<uintptr_t>& outputs, uintptr_t arena, uintptr_t stream) {
            self.run(pointers_of(inputs), pointers_of(outputs), std::bit_cast<void*>(arena),
                     std::bit_cast<detail::Stream>(stream));
          },
          "inputs"_a, "outputs"_a, "arena"_a, "stream"_a, unlocked);

  nb::class_<HostedPasses>(module, "Passes")
      .def_static(
          "of",
          [](const detail::Body& body, const Specs& inputs, const std::string& device,
             const std::vector<size_t>& wanted) {
            return HostedPasses::of(body, types_of(inputs), Device::parse(device), wanted);
          },
          "body"_a, "inputs"_a, "device"_a, "wanted"_a, unlocked)
      .def_ro("forward", &HostedPasses::forward)
      .def_ro("kept", &HostedPasses::kept)
      .def_ro("backward", &HostedPasses::backward);
}

/// Batch norm's own nodes, cut where its ranks exchange sums.
void bind_batch_norm_stages(nb::module_& module) {
  using namespace detail;
  module.def(
      "moments",
      [](const Tensor& x, int64_t rank, int64_t ranks) {
        return apply_op(RankMoments{rank, ranks}, apply_op(ChannelMoments{}, x));
      },
      "x"_a, "rank"_a, "ranks"_a, "What the ranks sum, so that each has the moments of all.");
  module.def(
      "normalize",
      [](const Tensor& x, const Tensor& moments, const Tensor& weight, const Tensor& bias,
         double epsilon) {
        const Tensor none = Tensor::full(weight.shape(), 0, weight.dtype(), weight.device());
        Tensors results = apply_all(MergeMoments{epsilon, 1}, {moments, none, none});
        results.insert(results.begin(), apply_op(BatchNormApply{}, x, results[0], weight, bias));
        return results;
      },
      "x"_a, "moments"_a, "weight"_a, "bias"_a, "epsilon"_a,
      "The result, the statistics, and the batch's mean and unbiased variance.");
  module.def(
      "sums",
      [](const Tensor& x, const Tensor& dy, const Tensor& statistics) {
        return apply_all(BatchNormSums{}, {x, dy, statistics});
      },
      "x"_a, "dy"_a, "statistics"_a, "This rank's gradients of the bias and of the weight.");
  module.def(
      "input_grad",
      [](const Tensors& operands) { return apply_all(BatchNormInputGrad{}, operands); },
      "operands"_a, "Of x, dy, the statistics, the weight, and those two summed over the ranks.");
}

}  // namespace

void bind_hosted(nb::module_& hosted) {
  bind_hosted_plans(hosted);
  bind_batch_norm_stages(hosted);
}

}  // namespace convoy::python
