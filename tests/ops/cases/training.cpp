// The operators around a training step: optimizers, the schedule, randomness and the counters.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "graph/generator.hpp"
#include "graph/trace.hpp"
#include "ops/batch_norm.hpp"
#include "ops/cases/case.hpp"
#include "ops/cases/references.hpp"
#include "ops/collective.hpp"
#include "ops/random.hpp"
#include "ops/state.hpp"
#include "ops/update.hpp"

namespace convoy::test {
namespace {

using namespace detail;

/// One weight's state, for the rules written out below.
struct Slot {
  double weight;
  double first = 0;
  double second = 0;
};
using RuleReference = std::function<void(Slot&, double gradient, double step)>;

/// Five steps against the loss sum(b * a^2) + sum(c), for the weights a and c. The result is a.
Case optimizer_case(const std::string& name, const optim::Rule& rule, const RuleReference& update,
                    const std::string& torch, const optim::Limits& limits = {}) {
  constexpr int steps = 5;
  return {"optimizer_" + name,
          {parameter({3, 5, 11, 13}).fixed(), parameter({3, 5, 11, 13}, 0.5, 2).fixed(),
           parameter({1}).fixed()},
          [=](const Tensors& x) {
            run_traced([&] {
              optim::Optimizer optimizer({x[2], x[0]}, rule, limits);
              for (int i = 0; i < steps; ++i)
                optimizer.minimize(sum(x[1] * x[0] * x[0]) + sum(x[2]));
              return Tensors{};
            });
            return x[0];
          },
          [=](const Arrays& x) {
            return generate(x[0].shape, [&](const Index& at) {
              Slot slot{x[0][at]};
              for (int step = 1; step <= steps; ++step)
                update(slot, 2 * x[1][at] * slot.weight, step);
              return slot.weight;
            });
          },
          "five_steps(a, b, lambda weights: torch.optim." + torch + ")"};
}

void adam_step(Slot& s, double g, double step, double decoupled_decay) {
  s.first = 0.8 * s.first + 0.2 * g;
  s.second = 0.99 * s.second + 0.01 * g * g;
  s.weight -= 0.05 * decoupled_decay * s.weight;
  s.weight -= 0.05 * s.first / (1 - std::pow(0.8, step)) /
              (std::sqrt(s.second / (1 - std::pow(0.99, step))) + 1e-2);
}

void add_optimizers(Cases& cases) {
  cases.push_back(optimizer_case(
      "sgd", optim::Sgd{0.1}, [](Slot& s, double g, double) { s.weight -= 0.1 * g; },
      "SGD(weights, 0.1)"));
  for (const bool nesterov : {false, true}) {
    cases.push_back(optimizer_case(
        nesterov ? "nesterov" : "momentum", optim::Sgd{0.05, 0.9, nesterov, 0.1},
        [=](Slot& s, double g, double) {
          g += 0.1 * s.weight;
          s.first = 0.9 * s.first + g;
          s.weight -= 0.05 * (nesterov ? g + 0.9 * s.first : s.first);
        },
        std::string("SGD(weights, 0.05, 0.9, weight_decay=0.1, nesterov=") +
            (nesterov ? "True)" : "False)")));
  }
  cases.push_back(optimizer_case(
      "classical_momentum", optim::Momentum{0.05},
      [](Slot& s, double g, double) {
        s.first = 0.9 * s.first - 0.05 * g;
        s.weight += s.first;
      },
      "SGD(weights, 0.05, 0.9)"));
  cases.push_back(optimizer_case(
      "adam", optim::Adam{0.05, 0.8, 0.99, 1e-2, 0.1},
      [](Slot& s, double g, double step) { adam_step(s, g + 0.1 * s.weight, step, 0); },
      "Adam(weights, 0.05, (0.8, 0.99), 1e-2, 0.1)"));
  cases.push_back(optimizer_case(
      "adamw", optim::AdamW{0.05, 0.8, 0.99, 1e-2, 0.3},
      [](Slot& s, double g, double step) { adam_step(s, g, step, 0.3); },
      "AdamW(weights, 0.05, (0.8, 0.99), 1e-2, 0.3)"));
  cases.push_back(optimizer_case(
      "adagrad", optim::Adagrad{0.1},
      [](Slot& s, double g, double) {
        s.second += g * g;
        s.weight -= 0.1 * g / std::sqrt(s.second);
      },
      "Adagrad(weights, 0.1, eps=1e-300)"));
  cases.push_back(optimizer_case(
      "rmsprop", optim::RmsProp{.rate = 0.002, .epsilon = 1e-2},
      [](Slot& s, double g, double) {
        s.second = 0.99 * s.second + 0.01 * g * g;
        s.weight -= 0.002 * g / (std::sqrt(s.second) + 1e-2);
      },
      "RMSprop(weights, 0.002, eps=1e-2)"));
  cases.push_back(optimizer_case(
      "weight_clip", optim::Sgd{0.01},
      [](Slot& s, double g, double) { s.weight = std::clamp(s.weight - 0.01 * g, -0.5, 0.5); }, "",
      {.weight_clip = 0.5}));
  cases.back().torch.clear();
  cases.push_back(
      {"muon_velocity",
       {parameter({3, 5, 11, 13}).fixed(), parameter({3, 5, 11, 13}).fixed()},
       [](const Tensors& x) {
         optim::Optimizer optimizer({x[0]}, optim::Muon{.momentum = 0.5});
         optimizer.step({x[1]});
         optimizer.step({x[1]});
         return optimizer.history().moments[0][0];
       },
       REFERENCE(generate(x[0].shape, [&](const Index& at) { return 1.5 * x[1][at]; }))});
  cases.push_back(
      {"move_averages",
       {parameter({3, 1500}).fixed(), parameter({3, 1500}).fixed()},
       RUN(run_traced([&] { return apply_all(MoveAverages{0.75}, x); }).front()),
       REFERENCE(generate(x[0].shape,
                          [&](const Index& at) { return 0.75 * x[0][at] + 0.25 * x[1][at]; })),
       "torch.lerp(a, b, 0.25)"});
}

void add_counters(Cases& cases) {
  const auto add_rate = [&](const std::string& name, double step, Decay decay, double expected) {
    cases.push_back(
        {"rate_" + name,
         {clock_at(step)},
         [=](const Tensors& x) { return apply_op(ScheduledRate{2, 50, 0.2, decay}, x[0]); },
         [=](const Arrays&) { return Array::scalar(expected); }});
  };
  add_rate("first_step", 0, Decay::linear, 0.2);
  add_rate("peak", 9, Decay::cosine, 2);
  add_rate("linear", 20, Decay::linear, 1.5);
  add_rate("last_step", 49, Decay::linear, 0.05);
  add_rate("cosine", 20, Decay::cosine, 1 + std::numbers::sqrt2 / 2);
  add_rate("poly", 30, Decay::poly, std::pow(2, 0.1));
  add_rate("before_a_step", 29, Decay::step, 2);
  add_rate("after_a_step", 30, Decay::step, 0.2);
  add_rate("after_both_steps", 40, Decay::step, 0.02);
  add_rate("constant", 49, Decay::none, 2);

  cases.push_back({"advance_clock",
                   {clock_at(41)},
                   [](const Tensors& x) {
                     return run_traced([&] { return apply_all(AdvanceClock{}, x); }).front();
                   },
                   [](const Arrays&) { return Array{{2}, {7, 42}}; }});
  cases.push_back({"tally",
                   {parameter({}).with({1.5}).fixed()},
                   [](const Tensors& x) {
                     const Tensor tally =
                         Tensor::full({TallyStep::entries}, 0, DType::f64, x[0].device());
                     run_traced([&] {
                       for (const int finite : {1, 0, 0, 1, 0}) {
                         apply_op(TallyStep{}, x[0],
                                  Tensor::full({}, finite, DType::i32, x[0].device()), tally);
                       }
                       return Tensors{};
                     });
                     return tally;
                   },
                   [](const Arrays&) { return Array{{4}, {3, 2, 1, 2}}; }});
}

/// The operators that read a clock are given one, so that every way of running them draws alike.
void add_random(Cases& cases) {
  const auto words = [](const Array& like, const Index& at) {
    return Draws{7, 3, 2}.words(like.offset(at));
  };
  const Array pictures = Array::zeros({2, 3, 4, 5});
  cases.push_back({"random_normal",
                   {data({1}).fixed(), clock_at(3)},
                   RUN(apply_op(RandomFill{x[0].dtype(), pictures.shape, 0, 2}, x[1])),
                   REFERENCE(generate(pictures.shape, [&](const Index& at) {
                     const Words drawn = words(pictures, at);
                     return std::sqrt(-2 * std::log(double{unit_interval(drawn[0])})) *
                            std::cos(2 * std::numbers::pi * unit_interval(drawn[1]));
                   }))});
  cases.push_back(
      {"placed_noise",
       {data({1}).fixed(), integers({2, 3}, 1000)},
       RUN(apply_op(PlacedNoise{x[0].dtype(), 3, {4, 5}, {3, 1}, {1, 2}, 2}, x[1])),
       REFERENCE(generate(pictures.shape, [&](const Index& at) {
         const auto place = [&](int64_t k) { return static_cast<uint64_t>(x[1][{at[0], k}]); };
         const Words drawn =
             Draws{place(0), 3 * place(1) + at[2], 2}.words((place(2) / 2 + at[3]) * 3 + at[1]);
         return std::sqrt(-2 * std::log(double{unit_interval(drawn[0])})) *
                std::cos(2 * std::numbers::pi * unit_interval(drawn[1]));
       }))});
  cases.push_back(
      {"random_mask",
       {data(pictures.shape), clock_at(3)},
       RUN(apply_op(RandomMask{.probability = 0.25, .stream = 2, .first = 5}, x[0], x[1])),
       REFERENCE(generate(pictures.shape, [&](const Index& at) {
         const Shape& size = pictures.shape;
         const int64_t i = 5 + ((at[0] * size[2] + at[2]) * size[3] + at[3]) * size[1] + at[1];
         return Draws{7, 3, 2}.words(i / 4)[i % 4] < 1U << 30 ? 0 : x[0][at] / 0.75;
       }))});
  cases.push_back(
      {"random_share", {clock_at(3)}, RUN(apply_op(RandomShare{0.9, 2}, x[0])), [](const Arrays&) {
         for (uint64_t attempt = 0;; ++attempt) {
           const Words drawn = Draws{7, 3, 2}.words(attempt);
           const double own = std::pow(unit_interval(drawn[0]), 1 / 0.9);
           const double both = own + std::pow(unit_interval(drawn[1]), 1 / 0.9);
           if (both <= 1)
             return generate({}, [&](const Index&) { return static_cast<float>(own / both); });
         }
       }});
  const Words corner = Draws{7, 3, 2}.words(0);
  cases.push_back(
      {"random_window",
       {data({2, 3, 9, 8}), clock_at(3)},
       RUN(apply_op(RandomWindow{{4, 2}, 2}, x[0], x[1])),
       REFERENCE(generate4({2, 3, 4, 2}, [&](int64_t n, int64_t c, int64_t i, int64_t j) {
         return x[0][{n, c, i + below(corner[0], 6), j + below(corner[1], 7)}];
       }))});
  cases.push_back({"dropout_in_evaluation",
                   {data({2, 3})},
                   RUN(dropout(x[0], 0.9, false)),
                   REFERENCE(x[0]),
                   "F.dropout(a, 0.9, False)"});
  cases.push_back({"random_crop_in_evaluation",
                   {data({1, 2, 5, 6})},
                   RUN(random_crop2d(x[0], {3, 2}, false)),
                   REFERENCE(reference::pad2d(x[0], {-1, -2}, Border::zeros)),
                   "a[..., 1:4, 2:4]"});
  cases.push_back({"silent_noise_channels",
                   {data({2, 3, 2, 2})},
                   RUN(noise_channels(x[0], 2, {.deviation = 0})),
                   REFERENCE(reference::concat({x[0], Array::zeros({2, 2, 2, 2})})),
                   "F.pad(a, (0, 0, 0, 0, 0, 2))"});
}

/// With one rank, a sum is its one term.
void add_collectives(Cases& cases) {
  const auto traced = [](const std::function<Tensor()>& body) {
    return run_traced([&] { return Tensors{body()}; }).front();
  };
  cases.push_back({"sum_over_ranks",
                   {data({2, 3, 2, 2}), parameter({5}).fixed()},
                   RUN(traced([&] { return sum_over_ranks(x).front(); })),
                   REFERENCE(x[0])});
  cases.push_back({"sum_over_ranks_of_many",
                   {parameter({3}).fixed(), data({1500}).fixed()},
                   RUN(traced([&] {
                     Tensors many(70, x[0]);
                     many.push_back(x[1]);
                     return sum_over_ranks(many).back();
                   })),
                   REFERENCE(x[1])});
  cases.push_back({"rank_moments",
                   {data({9000, 2}).fixed()},
                   RUN(apply_op(RankMoments{1, 3}, apply_op(ChannelMoments{}, x[0])) / 9000),
                   [](const Arrays& x) {
                     const Array mean = reference::reduce(x[0], {0}, false, reference::mean);
                     const Array variance =
                         reference::reduce(x[0], {0}, false, reference::variance);
                     return generate({3, 2, 3}, [&](const Index& at) {
                       const std::array own{1.0, mean[{at[1]}] / 9000, variance[{at[1]}]};
                       return at[0] == 1 ? own.at(at[2]) : 0;
                     });
                   }});
}

const CaseFamily collectives(add_collectives);
const CaseFamily random_operators(add_random);
const CaseFamily optimizers(add_optimizers);
const CaseFamily counters(add_counters);

}  // namespace
}  // namespace convoy::test
