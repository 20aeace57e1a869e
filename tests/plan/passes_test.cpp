#include <random>

#include "graph/tensor_data.hpp"
#include "plan/memory.hpp"
#include "plan/passes.hpp"
#include "plan/plan.hpp"
#include "plan/program.hpp"
#include "support/testing.hpp"

namespace convoy::detail {
namespace {

using testing::ElementsAre;

std::vector<std::string> names_in(const Graph& graph) {
  std::vector<std::string> names;
  for (const Node& node : graph.nodes()) names.emplace_back(node.op.name());
  return names;
}

Graph graph_of(const Body& body, const std::vector<Shape>& shapes) {
  Tensors arguments;
  for (const Shape& shape : shapes) arguments.push_back(Tensor::full(shape, 1));
  return remove_dead_nodes(trace_function(body, arguments).graph);
}

/// The loss and the gradients of a convolution, batch norm, relu and pooling.
Graph block_with_gradients() {
  nn::Sequential block(nn::Conv2d(4, 3, {}, {.bias = false}), nn::BatchNorm(), relu,
                       nn::MaxPool2d(2), nn::Linear(3));
  return graph_of(
      [&](const Tensors& x) {
        const Tensor loss = softmax_cross_entropy(block(x[0]), Tensor::full({2}, 0, DType::i64));
        Tensors parameters;
        for (const nn::NamedTensor& named : block.parameters()) parameters.push_back(named.tensor);
        return grad(loss, parameters);
      },
      {{2, 1, 6, 6}});
}

TEST(DeadNodes, GoButWritesToStateStay) {
  const Tensor state = Tensor::full({2}, 0);
  const auto body = [&](const Tensors& x) {
    gelu(x[0]);
    state.assign(x[0] * 2);
    return Tensors{relu(x[0])};
  };
  EXPECT_THAT(names_in(graph_of(body, {{2}})), ElementsAre("affine", "relu", "commit"));
}

TEST(Fusion, LeavesOnePassForwardAndTwoBackward) {
  const Graph before = block_with_gradients();
  EXPECT_THAT(names_in(before),
              testing::IsSupersetOf({"batch_norm_apply", "relu", "max_pool2d", "relu_grad"}));
  const Graph after =
      remove_dead_nodes(fuse_forward_chains(remove_dead_nodes(fuse_backward_chains(before))));
  EXPECT_THAT(names_in(after),
              ElementsAre("conv2d", "channel_moments", "merge_moments", "chain", "reshape",
                          "matmul", "chain", "softmax_cross_entropy", "softmax_cross_entropy_grad",
                          "chain_sums", "matmul", "matmul", "reshape", "chain_sums",
                          "chain_input_grad", "conv2d_weight_grad", "commit"));
}

TEST(Fusion, KeepsAnInnerValueThatSomethingElseReads) {
  const auto body = [](const Tensors& x) {
    const Tensor inner = relu(x[0]);
    return Tensors{max_pool2d(inner, 2), inner};
  };
  const Graph fused = remove_dead_nodes(fuse_forward_chains(graph_of(body, {{1, 1, 2, 2}})));
  EXPECT_EQ(to_string(fused),
            "inputs %0: f32[1, 1, 2, 2]\n"
            "%1: f32[1, 1, 2, 2] = chain{activation=\"relu\", adds_residual=false, "
            "keeps_slots=false, map=\"none\", "
            "shape=[1, 1, 2, 2]}(%0)\n"
            "%2: f32[1, 1, 1, 1] = chain{activation=\"none\", adds_residual=false, "
            "ceil_mode=false, keeps_slots=false, map=\"none\", padding=[0, 0], "
            "shape=[1, 1, 2, 2], size=[2, 2], stride=[2, 2]}(%1)\n"
            "outputs %2, %1\n");
}

/// What a GPU makes of the graph in bfloat16, before it batches the casts.
Graph fused_as_on_a_gpu(const Graph& traced) {
  const Fusions all{true, true, DType::bf16, true};
  Graph graph = differentiate_relu_by_result(settle_layouts(lower_precision(traced)), all);
  graph = remove_dead_nodes(fuse_backward_chains(graph));
  return remove_dead_nodes(fuse_products(remove_dead_nodes(fuse_forward_chains(graph)), all));
}

std::vector<std::string> names_but_casts(const Graph& graph) {
  std::vector<std::string> names = names_in(graph);
  std::erase(names, "convert");
  return names;
}

/// A step of SGD on the module's cross-entropy.
Graph step_of(nn::Module& module, const Shape& x) {
  optim::Optimizer optimizer(module, optim::Sgd{});
  const auto body = [&](const Tensors& in) {
    optimizer.minimize(
        softmax_cross_entropy(flatten(module(in[0])), Tensor::full({x[0]}, 0, DType::i64)));
    return Tensors{};
  };
  return graph_of(body, {x});
}

TEST(Fusion, LeavesADenseNetworkNothingButProducts) {
  nn::Sequential net(nn::Linear(5), relu, nn::Linear(3));
  EXPECT_THAT(names_but_casts(fused_as_on_a_gpu(step_of(net, {2, 4}))),
              testing::UnorderedElementsAre("product", "product", "softmax_cross_entropy",
                                            "softmax_cross_entropy_grad", "product", "product",
                                            "product", "check_gradients", "sgd"));
}

TEST(Branch, TakesWeightGradientsAndIsJoinedBeforeTheyAreRead) {
  nn::Sequential net(nn::Linear(5, {.bias = false}), nn::Linear(4, {.bias = false}),
                     nn::Linear(3, {.bias = false}));
  const Plan plan(step_of(net, {2, 4}), Device::cpu(), {});
  std::vector<Plan::Step> steps = plan.steps();
  set_steps_aside(plan.graph(), steps);
  const std::vector<size_t> ends = ends_of(steps);
  std::vector<std::string> aside;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (!steps[i].is_aside) continue;
    const Node& node = plan.graph().nodes()[steps[i].node];
    aside.push_back(to_string(plan.graph().type(node.outputs[0])));
    EXPECT_EQ(plan.graph().nodes()[steps.at(ends[i] + 1).node].op.name(), "check_gradients");
  }
  // The last has nothing to run beside.
  EXPECT_THAT(aside, ElementsAre("f32[3, 4]", "f32[4, 5]"));
}

TEST(Branch, RunsAConvolutionBesideItsSiblingUntilItsResultIsRead) {
  const auto body = [](const Tensors& x) {
    const Tensor inner = conv2d(x[0], x[1]);
    const Tensor shortcut = conv2d(x[0], x[2]);
    return Tensors{conv2d(inner, x[1]) * shortcut};
  };
  const Plan plan(graph_of(body, {{1, 2, 3, 3}, {2, 2, 1, 1}, {2, 2, 1, 1}}), Device::cpu(), {});
  std::vector<Plan::Step> steps = plan.steps();
  set_steps_aside(plan.graph(), steps);
  EXPECT_TRUE(steps[0].is_aside);
  EXPECT_TRUE(steps[2].joins);
  EXPECT_THAT(ends_of(steps), ElementsAre(1, 1, 2, 3));
}

TEST(Precision, NarrowsActivationsButNotStatisticsSumsOrResults) {
  const Graph graph = lower_precision(block_with_gradients());
  std::map<std::string_view, DType> result_of;
  for (const Node& node : graph.nodes())
    result_of[node.op.name()] = graph.type(node.outputs[0]).dtype;
  for (const char* name :
       {"conv2d", "batch_norm_apply", "max_pool2d", "relu_grad", "batch_norm_input_grad"}) {
    EXPECT_EQ(result_of.at(name), DType::bf16) << name;
  }
  for (const char* name :
       {"merge_moments", "softmax_cross_entropy", "batch_norm_sums", "sum", "commit"}) {
    EXPECT_EQ(result_of.at(name), DType::f32) << name;
  }
  for (const ValueId output : graph.outputs()) EXPECT_EQ(graph.type(output).dtype, DType::f32);
}

TEST(Precision, CastsEveryInputInOneLaunch) {
  const auto body = [](const Tensors& x) { return Tensors{sum(matmul(matmul(x[0], x[1]), x[2]))}; };
  EXPECT_THAT(names_in(batch_casts(lower_precision(graph_of(body, {{2, 2}, {2, 2}, {2, 2}})))),
              ElementsAre("narrow_all", "matmul", "matmul", "sum"));
}

TEST(Layout, MovesElementsOnlyWhenTheirOrderChanges) {
  const auto flattened = [](const Shape& shape) {
    return names_in(
        settle_layouts(graph_of([](const Tensors& x) { return Tensors{flatten(x[0])}; }, {shape})));
  };
  EXPECT_THAT(flattened({2, 1, 4, 4}), ElementsAre("alias"));
  EXPECT_THAT(flattened({2, 8, 1, 1}), ElementsAre("alias"));
  EXPECT_THAT(flattened({2, 8, 4, 4}), ElementsAre("alias", "convert", "alias"));
}

TEST(Concatenation, GoesOnFromAnEarlierOneOfTheSameParts) {
  const auto body = [](const Tensors& x) {
    return Tensors{concat({x[0], x[1]}), concat({x[0], x[1], x[2]}),
                   concat({x[0], x[1], x[2], x[0]}), concat({x[1], x[0], x[2]}),
                   concat({x[0], x[1], x[2]}, 0)};
  };
  std::vector<size_t> operands;
  const Graph graph = graph_of(body, {{1, 2}, {1, 2}, {1, 2}});
  for (const Node& node : graph.nodes()) operands.push_back(node.inputs.size());
  EXPECT_THAT(operands, ElementsAre(2, 2, 2, 3, 3));
  const Tensors x{Tensor::from_values({1, 1}, {1}), Tensor::from_values({1, 1}, {2}),
                  Tensor::from_values({1, 1}, {3})};
  EXPECT_THAT(Program(trace_function(body, x), {}).run(x)[2].to_values<float>(),
              ElementsAre(1, 2, 3, 1));
}

TEST(Concatenation, OwesAnEarlierOneNoGradient) {
  const auto body = [](const Tensors& x) {
    const Tensor two = concat({x[0], x[0]}), three = concat({x[0], x[0], x[0]});
    const Tensor loss = sum(two) + sum(three) * 10 + sum(concat({x[0], x[0], x[0], x[0]})) * 100;
    return grad(loss, {two, three, x[0]});
  };
  const Tensors x{Tensor::from_values({1, 1}, {1})};
  const Tensors gradients = Program(trace_function(body, x), {}).run(x);
  EXPECT_THAT(gradients[0].to_values<float>(), ElementsAre(1, 1));
  EXPECT_THAT(gradients[1].to_values<float>(), ElementsAre(10, 10, 10));
  EXPECT_THAT(gradients[2].to_values<float>(), ElementsAre(432));
}

TEST(Layout, ShufflesChannelsInOneCopy) {
  const auto body = [](const Tensors& x) {
    return Tensors{
        reshape(permute(reshape(x[0], {2, 3, 4, 5, 6}), {0, 2, 1, 3, 4}), {2, 12, 5, 6})};
  };
  EXPECT_THAT(names_in(settle_layouts(graph_of(body, {{2, 12, 5, 6}}))),
              ElementsAre("alias", "convert", "alias"));
}

TEST(Layout, MultipliesByATransposedMatrixAsItLies) {
  const auto body = [](const Tensors& x) { return Tensors{matmul(x[0], transpose(x[1]))}; };
  EXPECT_THAT(names_in(settle_layouts(graph_of(body, {{2, 3}, {4, 3}}))), ElementsAre("matmul"));
}

TEST(Arena, NeverOverlapsLiveBlocks) {
  std::mt19937 random(1);
  std::vector<Lifetime> blocks(300);
  for (Lifetime& block : blocks) {
    block.bytes = static_cast<int64_t>(random() % 5000);
    block.first = random() % 100;
    block.last = block.first + random() % 20;
  }
  const ArenaLayout layout = pack_arena(blocks);
  for (size_t a = 0; a < blocks.size(); ++a) {
    EXPECT_LE(layout.offsets[a] + blocks[a].bytes, layout.bytes);
    for (size_t b = 0; b < a; ++b) {
      const bool meet_in_time =
          blocks[a].first <= blocks[b].last && blocks[b].first <= blocks[a].last;
      const bool meet_in_space = layout.offsets[a] < layout.offsets[b] + blocks[b].bytes &&
                                 layout.offsets[b] < layout.offsets[a] + blocks[a].bytes;
      EXPECT_FALSE(meet_in_time && meet_in_space) << a << " and " << b;
    }
  }
}

TEST(Arena, HoldsALongRowOfOperatorsInOneBlock) {
  const auto bytes_of = [](bool is_summed) {
    const auto body = [=](const Tensors& x) {
      Tensor y = x[0];
      for (int i = 0; i < 10; ++i) y = y * 2;
      return Tensors{is_summed ? sum(y) : y};
    };
    return Plan(graph_of(body, {{1024}}), Device::cpu(), {.kernels = {.plain = true}})
        .arena_bytes();
  };
  EXPECT_EQ(bytes_of(true), 4096);
  EXPECT_EQ(bytes_of(false), 0) << "the output is that block";
}

TEST(Arena, WritesOverNoOperandThatIsReadLater) {
  auto compiled = compile([](const Tensor& x) {
    const Tensor kept = x * 2;
    return sum(exp(kept) * kept);
  });
  EXPECT_NEAR(compiled(Tensor::full({4}, 1)).item(), 8 * std::exp(2), 1e-4);
}

}  // namespace
}  // namespace convoy::detail
