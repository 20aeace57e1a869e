// Compiled functions whose ranks each hold a part of the batch.
#include <numeric>

#include "comm/groups.hpp"
#include "ops/collective.hpp"
#include "plan/program.hpp"
#include "train/agreement.hpp"

namespace convoy::test {
namespace {

using Counts = std::vector<int64_t>;

Tensor rows_of(const Tensor& all, const Counts& counts, int rank) {
  const int64_t first = std::reduce(counts.begin(), counts.begin() + rank);
  return slice(all, 0, first, first + counts[rank]);
}

/// The pixels of pictures of any sizes as the rows of one matrix, which batch norm treats alike.
Tensor joined_pixels(const Tensors& pictures) {
  Tensors rows;
  for (const Tensor& part : pictures)
    rows.push_back(reshape(permute(part, {0, 2, 3, 1}), {-1, part.dim(1)}));
  return concat(rows, 0);
}

class SharedBatch : public OnEachDevice {
 protected:
  /// Gives y, dx, the gradients of the weight and the bias, and the running mean and variance.
  static Tensors normalize(const Tensor& x, const Tensor& dy, const CompileOptions& options = {}) {
    const Shape channels{x.dim(1)};
    const Tensor weight = wavy(channels, x.dtype()) + 2;
    const Tensor bias = wavy(channels, x.dtype());
    const Tensor running_mean = Tensor::full(channels, 0, x.dtype(), device());
    const Tensor running_var = Tensor::full(channels, 1, x.dtype(), device());
    const auto step = [&](const Tensor& own, const Tensor& own_dy) {
      const Tensor y = relu(batch_norm(own, weight, bias, running_mean, running_var, true));
      const Tensors gradients = grad(sum(y * own_dy), {own, weight, bias});
      return Tensors{y, gradients[0], gradients[1], gradients[2]};
    };
    Tensors results = compile(step, options)(x, dy);
    results.insert(results.end(), {running_mean, running_var});
    return results;
  }

  static void expect_joined_batch_norm(const std::vector<Shape>& shapes, const Communicator& ranks,
                                       DType dtype, double tolerance) {
    Tensors parts;
    Tensors derivatives;
    Counts pixels;
    for (const Shape& shape : shapes) {
      parts.push_back(wavy(shape, dtype) + 3.0 * static_cast<double>(parts.size()));
      derivatives.push_back(square(wavy(shape, dtype)));
      pixels.push_back(shape[0] * shape[2] * shape[3]);
    }
    const Tensors whole = normalize(joined_pixels(parts), joined_pixels(derivatives));
    const Tensors own = normalize(parts[ranks.rank()], derivatives[ranks.rank()], {.ranks = ranks});
    for (size_t i = 0; i < 2; ++i)
      EXPECT_CLOSE(joined_pixels({own[i]}), rows_of(whole[i], pixels, ranks.rank()), tolerance);
    for (size_t i = 2; i < own.size(); ++i) EXPECT_CLOSE(own[i], whole[i], tolerance);
  }
};

TEST_P(SharedBatch, BatchNormIsThatOfTheJoinedData) {
  const std::vector<std::vector<Shape>> splits{{{5, 3, 4, 4}, {1, 3, 4, 4}, {0, 3, 4, 4}},
                                               {{0, 8, 2, 2}, {5, 8, 2, 2}, {1, 8, 2, 2}},
                                               {{1, 3, 1, 1}, {1, 3, 1, 1}, {1, 3, 1, 1}},
                                               {{2, 8, 5, 7}, {1, 8, 64, 50}, {3, 8, 1, 2}}};
  on_first_ranks(3, [&](const Communicator& ranks) {
    for (const std::vector<Shape>& shapes : splits) {
      expect_joined_batch_norm(shapes, ranks, DType::f64, 1e-10);
      expect_joined_batch_norm(shapes, ranks, DType::f32, 2e-4);
    }
  });
}

TEST_P(SharedBatch, TheRunningVarianceDoesNotDependOnTheSplit) {
  const Tensor x = generate({16, 2, 3, 3}, [](const Index& at) {
                     return 1 + at[0] / 4;
                   }).to_tensor(DType::f32, device());
  for (const Counts& counts : std::vector<Counts>{
           {16}, {8, 8}, {1, 15}, {4, 4, 8}, {0, 16, 0}, {4, 4, 4, 4}, {5, 1, 0, 10}}) {
    if (std::ssize(counts) > world_size()) continue;
    on_first_ranks(static_cast<int>(counts.size()), [&](const Communicator& ranks) {
      const Tensor own = rows_of(x, counts, ranks.rank());
      EXPECT_THAT(normalize(own, own, {.ranks = ranks}).back().to_values(),
                  testing::Each(testing::FloatNear(1.0259, 5e-5)));
    });
  }
}

TEST_P(SharedBatch, BatchNormSurvivesALargeMeanAndRefusesALoneValue) {
  on_first_ranks(2, [&](const Communicator& ranks) {
    const Tensor x = wavy({64, 1, 8, 8});
    const Tensor own = rows_of(x, {60, 4}, ranks.rank());
    EXPECT_CLOSE(normalize(own + 1e4, own, {.ranks = ranks}).back(), normalize(x, x).back(), 1e-4);
    const Tensor lone = wavy({ranks.rank(), 2});
    EXPECT_ERROR(normalize(lone, lone, {.ranks = ranks}).back().to_values(), "more than one value");
  });
}

TEST_P(SharedBatch, LossesAndTheirGradientsAreThoseOfTheWholeBatch) {
  const Tensor x = wavy({6, 4}, DType::f64);
  const Tensor classes = labels({2, -100, 0, 1, 1, 2});
  const Tensor weight = wavy({3, 4}, DType::f64);
  const Tensor rarity = abs(wavy({3}, DType::f64));
  const std::vector<Loss> losses{
      [&](auto& y, auto& t) { return softmax_cross_entropy(y, t, {0.1, -100, rarity}); },
      [](auto& y, auto&) { return mean_squared_error(y, square(y)); },
      [](auto& y, auto&) { return bce_with_logits(y, sigmoid(y)); },
      [&](auto& y, auto&) { return sum(abs(y)) + sum_squares(weight) + mean(weight); },
      [](auto& y, auto&) { return sum(sum(y, {0}) / sum(square(y), {0})); },
      [](auto& y, auto&) { return mean(square(y - mean(y, {0}))); },
      [](auto& y, auto&) { return sum(square(y)) / sum(full_like(y, 1)); },
      [](auto& y, auto&) {
        return mean(y * dropout_mask(y, 0.5) + square(y + randn(y.shape(), y.dtype(), y.device())));
      },
      [&](auto& y, auto&) {
        return mean(y) + sum(weight * randn(weight.shape(), y.dtype(), y.device()));
      },
      [](auto& y, auto&) { return sum(y + mean(y)); }};
  on_first_ranks(3, [&](const Communicator& ranks) {
    const auto own = [&](const Tensor& all) { return rows_of(all, {5, 1, 0}, ranks.rank()); };
    for (const Loss& loss : losses) {
      const auto step = [&](const Tensor& inputs, const Tensor& targets) {
        const Tensor value = loss(linear(inputs, weight), targets);
        const Tensors gradients = grad(value, {weight, inputs});
        return Tensors{value, gradients[0], gradients[1]};
      };
      seed(1);
      const Tensors whole = compile(step)(x, classes);
      seed(1);
      const Tensors shared = compile(step, {.ranks = ranks})(own(x), own(classes));
      EXPECT_CLOSE(shared[0], whole[0], 1e-12);
      EXPECT_CLOSE(shared[1], whole[1], 1e-12);
      EXPECT_CLOSE(shared[2], own(whole[2]), 1e-12);
    }
  });
}

TEST_P(SharedBatch, ANaNOnOneRankStopsTheUpdateOfAll) {
  on_first_ranks(2, [&](const Communicator& ranks) {
    const Tensor weight = floats({1}, {2});
    optim::Optimizer optimizer({weight}, optim::Sgd{1});
    const auto step = compile([&](const Tensor& x) { return optimizer.minimize(sum(x * weight)); },
                              {.ranks = ranks});
    EXPECT_EQ(step(floats({1}, {ranks.rank() == 1 ? NAN : 1})).item(), 0);
    EXPECT_EQ(step(floats({1}, {ranks.rank() == 1 ? 4.F : 1})).item(), 1);
    EXPECT_EQ(weight.item(), 2 - 5);
  });
}

TEST_P(SharedBatch, OneRanksShareMayChangeAlone) {
  on_first_ranks(2, [&](const Communicator& ranks) {
    const auto count =
        compile([](const Tensor& x) { return sum(full_like(x, 1)); }, {.ranks = ranks});
    for (const int64_t last : {4, 3, 4, 0})
      EXPECT_EQ(count(wavy({ranks.rank() == 0 ? 4 : last})).item(), 4 + last);
  });
}

TEST_P(SharedBatch, StepsMustBeAlikeAndLossesFreeOfTheShare) {
  on_first_ranks(2, [&](const Communicator& ranks) {
    const auto traced = [&](const std::function<Tensor(const Tensor&)>& function) {
      const auto body = [&](const Tensors& x) { return Tensors{function(x[0])}; };
      return detail::trace_function(body, {wavy({1 + ranks.rank(), 3})}, {.ranks = ranks}).graph;
    };
    const auto dropping = [&](const Tensor& x) {
      return dropout(x, 0.1 + 0.1 * ranks.rank(), true);
    };
    EXPECT_ERROR(detail::require_same_step(traced(dropping), device(), ranks), "probability=0.2");
    const auto checked = [](const Loss& loss) {
      return [loss](const Tensor& x) {
        detail::require_size_free(loss, x, x);
        return x;
      };
    };
    EXPECT_NO_THROW(traced(checked(mean_squared_error)));
    EXPECT_ERROR(
        traced(checked([](auto& y, auto&) { return sum(y) / static_cast<double>(y.dim(0)); })),
        "use mean");
  });
}

TEST_P(SharedBatch, RefusesWhatWouldNeedOtherRanksSamples) {
  on_first_ranks(2, [&](const Communicator& ranks) {
    const auto run = [&](auto function) {
      return compile(function, {.ranks = ranks})(wavy({1, 1}));
    };
    EXPECT_ERROR(run([](const Tensor& x) { return amax(x); }), "amax: the batch is shared");
    EXPECT_ERROR(run([](const Tensor& x) { return transpose(x); }), "permute: the batch is shared");
    EXPECT_ERROR(run([](const Tensor& x) { return grad(x * 2, {x}); }),
                 "differs between the ranks");
    EXPECT_ERROR(run([](const Tensor& x) { return slice(x, 0, 0, 1); }),
                 "slice: the batch is shared");
    EXPECT_ERROR(run([](const Tensor& x) { return reshape(x, {}); }),
                 "reshape: the batch is shared");
    const auto mean_picture =
        compile([](const Tensor& x) { return mean(x, {0}); }, {.ranks = ranks});
    EXPECT_ERROR(mean_picture(wavy({2, 1, 3, 3 + ranks.rank()})), "different sums to exchange");
  });
}

TEST_P(SharedBatch, ALayerHasOneCollectiveEachWayAndBucketsOverlapTheBackwardPass) {
  on_first_ranks(2, [&](const Communicator& ranks) {
    nn::Sequential network(nn::Linear(8), nn::BatchNorm(), nn::Linear(600), nn::Linear(600));
    const auto step = [&](const Tensors& x) {
      const Tensor loss = mean(network(x[0]));
      Tensors weights;
      for (const auto& [name, tensor] : network.parameters()) weights.push_back(tensor);
      return grad(loss, weights);
    };
    // One rank is empty, and so has other kernels.
    const auto traced =
        detail::trace_function(step, {wavy({int64_t{4} * ranks.rank(), 2})}, {.ranks = ranks});
    const detail::Plan plan(traced.graph, device(), {});
    std::string order;
    for (const detail::Node& node : plan.graph().nodes()) {
      if (const auto* start = node.op.as<detail::StartSum>()) order += start->overlaps ? "<" : "(";
      if (node.op.as<detail::FinishSum>()) order += ")";
    }
    // Batch norm, the loss, the large bucket, batch norm's gradient, and the last bucket.
    EXPECT_EQ(order, "()()<()())");
  });
}

RUN_ON_EACH_DEVICE(SharedBatch);

}  // namespace
}  // namespace convoy::test
