#include "plan/program.hpp"

#include "graph/tensor_data.hpp"
#include "ops/product.hpp"
#include "support/testing.hpp"
#include "zoo/networks.hpp"

namespace convoy::test {
namespace {

class Inference : public OnEachDevice {
 protected:
  /// Leaves the module in evaluation mode, with statistics and scales that do something.
  static void warm_up(nn::Module& module, const Tensor& x) {
    for (int pass = 0; pass < 3; ++pass) module(x * (pass + 1));
    for (const auto& [name, tensor] : module.parameters()) {
      if (tensor.rank() == 1) tensor.assign(tensor + wavy(tensor.shape()) * 0.3);
    }
    module.set_training(false);
  }

  static std::map<std::string, int> kernels_of(nn::Module& module, const Tensor& x) {
    const auto forward = [&](const Tensors& inputs) { return Tensors{module(inputs[0])}; };
    const detail::TracedFunction folded =
        detail::fold_constants(detail::trace_function(forward, {x}));
    const detail::Plan plan(folded.graph, device(), {}, folded.constants);
    std::map<std::string, int> counts;
    for (const auto& step : plan.steps())
      ++counts[std::string(detail::Product::of(plan.graph().nodes()[step.node].op).core.name())];
    return counts;
  }

  static void expect_the_same_result(nn::Module& module, const Tensor& x) {
    EXPECT_CLOSE(detail::compile_inference(std::ref(module))(x), module(x), 2e-5);
  }
};

TEST_P(Inference, LeavesAResNetOnePassAfterEachConvolutionAtMost) {
  const auto network = detail::make_named_network("resnet18", 10);
  const Tensor x = wavy({2, 3, 40, 40});
  warm_up(*network, x);
  expect_the_same_result(*network, x);
  std::map<std::string, int> kernels = kernels_of(*network, x);
  // On the CPU the linear layer is a pipeline too.
  EXPECT_EQ(kernels["conv2d"] + kernels["pipeline"], device() == Device::cpu() ? 21 : 20);
  EXPECT_LE(kernels["chain"], 21);
  for (const char* name : {"fixed_statistics", "batch_norm_apply", "bias_add", "add", "relu"})
    EXPECT_EQ(kernels[name], 0) << name;
}

TEST_P(Inference, FoldsThroughABiasAndIntoAProduct) {
  nn::Sequential network(nn::Conv2d(4, 3, {.groups = 2}), nn::BatchNorm(), nn::BatchNorm(), relu,
                         nn::Linear(5), nn::BatchNorm());
  const Tensor x = wavy({6, 2, 5, 5});
  warm_up(network, x);
  expect_the_same_result(network, x);
  const auto forward = [&](const Tensors& inputs) { return Tensors{network(inputs[0])}; };
  const detail::Graph folded = detail::fold_constants(detail::trace_function(forward, {x})).graph;
  const auto is_norm = [](const detail::Node& node) {
    return node.op.name() == "batch_norm_apply";
  };
  EXPECT_EQ(std::ranges::count_if(folded.nodes(), is_norm), 1);
}

TEST_P(Inference, SharesFoldedWeightsAmongPlansOnTheCpuWhileTheyAreEqual) {
  nn::Sequential network(nn::Conv2d(16, 3, {.groups = 8}), nn::BatchNorm());
  warm_up(network, wavy({2, 16, 5, 5}));
  const auto folded_filters = [&](int64_t side) {
    const auto forward = [&](const Tensors& inputs) { return Tensors{network(inputs[0])}; };
    const Tensors constants =
        detail::fold_constants(detail::trace_function(forward, {wavy({1, 16, side, side})}))
            .constants;
    EXPECT_EQ(std::ranges::count(constants, 4, &Tensor::rank), 1);
    return *std::ranges::find(constants, 4, &Tensor::rank);
  };
  const Tensor first = folded_filters(5), second = folded_filters(7);
  EXPECT_EQ(detail::address_of(first) == detail::address_of(second), device() == Device::cpu());
  const Tensor filters = network.parameters().front().tensor;
  filters.assign(2 * filters);
  EXPECT_CLOSE(folded_filters(5), 2 * first, 1e-6);
}

TEST_P(Inference, KeepsWhatIsReadTwiceAndWhatChanges) {
  nn::Conv2d conv(3, 1);
  nn::Sequential norm{nn::BatchNorm()};
  const Tensor x = wavy({2, 3, 2, 2});
  warm_up(norm, conv(x));
  const auto both = [&](const Tensor& input) {
    const Tensor y = conv(input);
    return norm(y) * y;
  };
  EXPECT_CLOSE(detail::compile_inference(both)(x), both(x), 1e-5);

  const auto noisy =
      detail::compile_inference([](const Tensor& input) { return noise_channels(input, 1); });
  EXPECT_NE(noisy(x).to_values(), noisy(x).to_values());
}

RUN_ON_EACH_DEVICE(Inference);

}  // namespace
}  // namespace convoy::test
