// Concatenations, slices and shuffles of channels: what they give, and how many passes they take.
#include "ops/indexing.hpp"
#include "plan/fused.hpp"

namespace convoy::test {
namespace {

Tensor shuffled(const Tensor& x, int64_t groups) {
  const Shape& shape = x.shape();
  const Tensor split = reshape(x, {shape[0], groups, -1, shape[2], shape[3]});
  return reshape(permute(split, {0, 2, 1, 3, 4}), shape);
}

Tensor normalized(const Tensor& x) {
  const auto ones = [&] { return Tensor::full({x.dim(1)}, 1, x.dtype(), x.device()); };
  return batch_norm(x, ones(), ones() * 0.25, ones(), ones(), true);
}

/// Moves channels about at random, with some work between the moves.
Tensors drawn_moves(uint32_t seed, int64_t unit, const Tensors& inputs) {
  std::mt19937 random(seed);
  const auto below = [&](int64_t count) { return static_cast<int64_t>(random() % count); };
  Tensors values{tanh(inputs[0]), inputs[1]};
  const auto any = [&] { return values[below(std::ssize(values))]; };
  for (int64_t left = 3 + below(9); left > 0; --left) {
    const Tensor x = below(3) == 0 ? any() : values.back();
    const int64_t units = x.dim(1) / unit, first = below(units);
    switch (below(7)) {
      case 0: values.push_back(concat({x, any()}, 1)); break;
      case 1: values.push_back(concat({sigmoid(any()), x, silu(x)}, 1)); break;
      case 2:
        values.push_back(slice(x, 1, first * unit, (first + 1 + below(units - first)) * unit));
        break;
      case 3: values.push_back(shuffled(x, x.dim(1) % 2 == 0 && below(2) == 0 ? 2 : units)); break;
      case 4: values.push_back(units % 2 == 0 ? slice(x, 1, 1, to_end, 2) : x * x); break;
      case 5: values.push_back(softplus(normalized(x))); break;
      default: values.push_back(x * sigmoid(mean(x, {2, 3}, true)));
    }
  }
  const Tensor other = any();
  return {other, mean(square(values.back() - 0.5)) + mean(square(other)) +
                     mean(inputs[0]) * mean(inputs[1])};
}

class MovedChannels : public AgainstUnfused {
 protected:
  template <class... Definitions>
  static int64_t count_of(const Graph& graph) {
    return std::ranges::count_if(graph.nodes(), [](const Node& node) {
      return is_among(node.op, OpList<Definitions...>{});
    });
  }
};

TEST_P(MovedChannels, DrawnGraphsAgreeWithUnfusedOnes) {
  const uint32_t seeds = device() == Device::cpu() ? 600 : 24;
  size_t embedded = 0;
  int64_t gathers = 0;
  for (uint32_t seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const int64_t unit = std::array<int64_t, 4>{8, 3, 8, 2}.at(seed % 4);
    const Graph graph = expect_as_unfused(
        [&](const Tensors& x) { return drawn_moves(seed, unit, x); },
        {sample_of({3, 2 * unit, 5, 7}, random), sample_of({3, unit, 5, 7}, random)});
    embedded += graph.embeddings().size();
    gathers += count_of<GatherChannels>(graph);
  }
  EXPECT_GT(embedded, seeds / 4);
  EXPECT_GT(gathers, seeds / 2);
}

TEST_P(MovedChannels, ADenseBlockCopiesOnlyWhatProductsRead) {
  const auto block = [](const Tensors& x) {
    Tensors parts{silu(conv2d(x[0], x[1] * 0.3))};
    for (size_t i = 2; i < x.size(); ++i) {
      const Tensor all = parts.size() == 1 ? parts[0] : concat(parts, 1);
      parts.push_back(tanh(conv2d(silu(normalized(all)), x[i] * 0.1, {}, {.padding = 1})));
    }
    return silu(normalized(concat(parts, 1))) - 0.25;
  };
  const Graph graph = expect_block(
      block, {{4, 8, 9, 7}, {16, 8, 1, 1}, {8, 16, 3, 3}, {8, 24, 3, 3}, {8, 32, 3, 3}});
  for (const Node& node : graph.nodes()) {
    const ValueIds parts = node.op.as<Concat>()  ? node.inputs
                           : node.op.as<Slice>() ? node.outputs
                                                 : ValueIds{};
    for (const ValueId part : parts)
      EXPECT_TRUE(graph.embeddings().contains(part)) << part << " of " << to_string(graph);
  }
  EXPECT_EQ(count_of<Concat>(graph), 3);
}

TEST_P(MovedChannels, BranchesEndInTheirPlaces) {
  expect_block(
      [](const Tensors& x) {
        const Tensor all = concat(
            {conv2d(x[0], x[1] * 0.2, x[2]), conv2d(x[0], x[3] * 0.1, {}, {.padding = 1})}, 1);
        return conv2d(all, x[4] * 0.2);
      },
      {{3, 16, 9, 11}, {24, 16, 1, 1}, {24}, {40, 16, 3, 3}, {8, 64, 1, 1}});
}

TEST_P(MovedChannels, JoiningShufflingAndSplittingIsOnePassEachWay) {
  const auto units = [](const Tensors& x) {
    Tensor kept = conv2d(x[0], x[1] * 0.3), worked = conv2d(x[0], x[2] * 0.3);
    for (int unit = 0; unit < 3; ++unit) {
      const Tensor all = shuffled(concat({kept, worked}, 1), 2);
      kept = slice(all, 1, 0, 10);
      worked = conv2d(slice(all, 1, 10, 20), x[3] * 0.3);
    }
    return conv2d(shuffled(concat({kept, worked}, 1), 2), x[4]);
  };
  const Graph graph = expect_block(
      units, {{2, 6, 5, 7}, {10, 6, 1, 1}, {10, 6, 1, 1}, {10, 10, 1, 1}, {4, 20, 1, 1}});
  EXPECT_EQ((count_of<Concat, Slice, SliceGrad>(graph)), 0) << to_string(graph);
  // One for each convolution that reads moved channels, or whose result is moved.
  EXPECT_EQ(count_of<GatherChannels>(graph), 4 + 5) << to_string(graph);
}

TEST_P(MovedChannels, ANarrowSliceDoesNotKeepItsWholeForTheBackwardPass) {
  constexpr size_t layers = 24;
  const auto narrowed = [](const Tensors& x) {
    Tensor y = x[0];
    for (size_t i = 0; i < layers; ++i) y = softplus(slice(conv2d(y, x[1] * 0.1), 1, 0, 8));
    return y;
  };
  const Graph graph = expect_block(narrowed, {{2, 8, 5, 7}, {64, 8, 1, 1}});
  const auto is_embedded_slice = [&](const Node& node) {
    return node.op.as<Slice>() && graph.embeddings().contains(node.outputs[0]);
  };
  EXPECT_LT(std::ranges::count_if(graph.nodes(), is_embedded_slice), layers / 3);
}

RUN_ON_EACH_DEVICE(MovedChannels);

}  // namespace
}  // namespace convoy::test
