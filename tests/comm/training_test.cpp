// Several ranks against one process, with SGD at rate 0.01 and momentum 0.9.
#include "comm/groups.hpp"
#include "graph/generator.hpp"
#include "graph/ranks.hpp"
#include "graph/trace.hpp"
#include "ops/augment.hpp"
#include "zoo/networks.hpp"

namespace convoy::test {
namespace {

using Values = std::vector<double>;

struct Outcome {
  Values losses, weights, change, statistics;
};

void append(Values& values, const Tensor& tensor) {
  std::ranges::copy(tensor.to_values<double>(), std::back_inserter(values));
}

double largest_gap(const Values& a, const Values& b) {
  double gap = 0;
  for (size_t i = 0; i < b.size(); ++i)
    gap = std::isfinite(a.at(i) - b[i]) ? std::max(gap, std::abs(a[i] - b[i])) : INFINITY;
  return gap;
}

double relative_distance(const Values& a, const Values& b) {
  double gaps = 0;
  double norm = 0;
  for (size_t i = 0; i < b.size(); ++i) {
    gaps += std::pow(a.at(i) - b[i], 2);
    norm += b[i] * b[i];
  }
  return std::sqrt(gaps / norm);
}

Tensor augmented(const Tensor& pictures) {
  detail::Trace& trace = *detail::Trace::current();
  const detail::ShiftAndFlip move{2, true, trace.next_stream(), trace.first_draw(pictures.dim(0))};
  const Tensor moved = detail::apply_op(move, pictures, trace.clock(pictures.device()));
  return moved + randn(moved.shape(), moved.dtype(), moved.device()) * 0.1;
}

std::unique_ptr<nn::Module> small_with_dropout() {
  const auto conv = [](int64_t channels) {
    return nn::Conv2d(channels, 3, {.padding = 1}, {.bias = false});
  };
  return std::make_unique<nn::Sequential>(
      conv(32), nn::BatchNorm(), relu, nn::MaxPool2d(2), conv(64), nn::BatchNorm(), relu,
      nn::MaxPool2d(2), flatten, nn::Linear(128), relu, nn::Dropout(0.3), nn::Linear(3));
}

std::unique_ptr<nn::Module> with_norms_of_samples() {
  return std::make_unique<nn::Sequential>(nn::Conv2d(8, 3), nn::GroupNorm(2), relu,
                                          nn::InstanceNorm(), nn::Linear(3));
}

struct Trial {
  bool is_unet = false;
  DType dtype = DType::f64;
  int64_t batch = 7;
  std::unique_ptr<nn::Module> (*classifier)() = small_with_dropout;

  /// Whether the two runs are as close as rounding lets correct ones be.
  [[nodiscard]] testing::AssertionResult matches(const Outcome& a, const Outcome& b) const {
    const bool is_exact = dtype == DType::f64;
    const double losses = largest_gap(a.losses, b.losses);
    const double statistics =
        (is_exact ? largest_gap : relative_distance)(a.statistics, b.statistics);
    const double weights =
        is_exact ? largest_gap(a.weights, b.weights) : relative_distance(a.change, b.change);
    const bool are_close =
        is_exact ? losses <= 1e-9 && statistics <= 1e-9 && weights <= 1e-9
                 : losses <= 1e-3 && statistics <= 3e-4 && weights <= (is_unet ? 0.1 : 0.02);
    return testing::AssertionResult(are_close)
           << "losses " << losses << ", statistics " << statistics << ", weights " << weights;
  }
};

class Training : public OnEachDevice {
 protected:
  /// An epoch is one step, so that each step's loss is reported.
  static Dataset data_for(const Trial& trial) {
    const int64_t samples = trial.batch + 1;
    // Float64 is slow. In float32, batch norm over a handful of values would magnify the rounding.
    const int64_t side = trial.dtype == DType::f64 ? 8 : 32;
    const Tensor pictures = wavy({samples, 1, side, 2 * side}, trial.dtype);
    const Array classes =
        generate(trial.is_unet ? Shape{samples, side, 2 * side} : Shape{samples},
                 [](const Index& at) { return (at.front() + at.back() / 2) % 3; });
    return {pictures, classes.to_tensor(DType::i64, device()), augmented};
  }

  static Outcome train(const Trial& trial, CompileOptions options) {
    options.deterministic = true;
    const Dataset data = data_for(trial);
    const auto network = trial.is_unet ? detail::make_named_network("unet", 3) : trial.classifier();
    {
      // Each rank starts from other weights, and must take rank 0's.
      const detail::SeedScope seeded(options.ranks.rank());
      network->set_training(false);
      (*network)(data.inputs);
    }
    Outcome outcome;
    for (const auto& [name, tensor] : network->parameters()) append(outcome.change, tensor);
    const auto record = [&](const Progress& progress) {
      outcome.losses.push_back(progress.loss);
      return true;
    };
    fit(*network, data, [](auto& y, auto& t) { return softmax_cross_entropy(y, t); },
        {.steps = trial.dtype == DType::f64 ? 20 : 3,
         .batch = trial.batch,
         .optimizer = optim::Sgd{0.01, 0.9},
         .warmup = 0,
         .decay = Decay::none,
         .compile = options,
         .callback = record});
    for (const auto& [name, tensor] : network->state())
      append(name.find("running") == std::string::npos ? outcome.weights : outcome.statistics,
             tensor);
    std::ranges::transform(outcome.weights, outcome.change, outcome.change.begin(), std::minus{});
    return outcome;
  }

  static void expect_a_match(const Trial& trial) {
    const Outcome alone = world_rank() == 0 ? train(trial, {}) : Outcome{};
    for (int size = 2; size <= world_size(); ++size) {
      on_first_ranks(size, [&](const Communicator& ranks) {
        const Outcome shared = train(trial, {.ranks = ranks});
        if (ranks.rank() > 0) return;
        EXPECT_TRUE(trial.matches(shared, alone)) << size << " ranks";
      });
    }
    if (trial.batch < 4) return;
    on_first_ranks(2, [&](const Communicator& ranks) {
      const Outcome local = train(trial, {.ranks = ranks, .local_batch_norm = true});
      if (ranks.rank() > 0) return;
      EXPECT_FALSE(trial.matches(local, alone));
    });
  }
};

TEST_P(Training, SmallMatchesOneProcessInFloat64) { expect_a_match({false, DType::f64}); }
TEST_P(Training, SmallMatchesOneProcessInFloat32) { expect_a_match({false, DType::f32}); }
TEST_P(Training, UNetMatchesOneProcessInFloat64) { expect_a_match({true, DType::f64}); }
TEST_P(Training, UNetMatchesOneProcessInFloat32) { expect_a_match({true, DType::f32}); }
TEST_P(Training, RanksMayBeEmpty) { expect_a_match({false, DType::f64, 2}); }
TEST_P(Training, EmptyRanksNormalizeSamplesLikeTheRest) {
  expect_a_match({false, DType::f64, 1, with_norms_of_samples});
}

TEST_P(Training, AllStopWhenOneAsksAndEndWithTheSameState) {
  on_first_ranks(2, [&](const Communicator& ranks) {
    const auto network = small_with_dropout();
    const Progress last =
        fit(*network, data_for({.dtype = DType::f32}),
            [](auto& y, auto& t) { return softmax_cross_entropy(y, t); },
            {.steps = 50,
             .batch = 7,
             .compile = {.bfloat16 = device() != Device::cpu(),
                         .ranks = ranks,
                         .local_batch_norm = true},
             .callback = [&](const Progress& now) { return ranks.rank() == 0 || now.step < 3; }});
    EXPECT_EQ(last.step, 3);
    for (const auto& [name, tensor] : network->state()) {
      const Values sums = detail::gather_values(ranks, name, sum_squares(tensor).item());
      EXPECT_EQ(sums[0], sums[1]) << name;
    }
  });
}

RUN_ON_EACH_DEVICE(Training);

}  // namespace
}  // namespace convoy::test
