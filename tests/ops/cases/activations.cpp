#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/cases/case.hpp"
#include "ops/cases/references.hpp"

namespace convoy::test {
namespace {

double phi(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

double quantile_by_bisection(double p) {
  double x = 0;
  for (double step = 2; step > 1e-17; step /= 2) x += phi(x) < p ? step : -step;
  return x;
}

#define ACTIVATION(name, input, call, formula, torch)                               \
  cases.push_back({name,                                                            \
                   {input},                                                         \
                   RUN(call),                                                       \
                   REFERENCE(x[0].map([](double v) -> double { return formula; })), \
                   torch})

void add_activations(Cases& cases) {
  const Input wide = data({2, 3, 5, 7}, -4, 4);
  const Input positive = data({2, 3, 5, 7}, 0.5, 4.5);
  ACTIVATION("sigmoid", wide, sigmoid(x[0]), 1 / (1 + std::exp(-v)), "a.sigmoid()");
  ACTIVATION("logistic_output", data({64}, -256, 256), logistic_output(x[0]),
             1 / (1 + std::exp(-v)), "a.sigmoid()");
  ACTIVATION("tanh", wide, tanh(x[0]), std::tanh(v), "a.tanh()");
  ACTIVATION("abs", wide, abs(x[0]), std::abs(v), "a.abs()");
  ACTIVATION("clamp01", data({70}), clamp01(x[0]), std::clamp(v, 0.0, 1.0), "a.clamp(0, 1)");
  ACTIVATION("normal_cdf", wide, normal_cdf(x[0]), phi(v), "torch.special.ndtr(a)");
  ACTIVATION("normal_quantile", data({300}, -0.5, 1.5), normal_quantile(x[0]),
             quantile_by_bisection(std::clamp(v, 1.0 / 256, 255.0 / 256)),
             "torch.special.ndtri(a.clamp(1 / 256, 255 / 256))");
  ACTIVATION("leaky_relu", wide, leaky_relu(x[0], 0.2), std::max(v, 0.2 * v),
             "F.leaky_relu(a, 0.2)");
  ACTIVATION("elu", wide, elu(x[0], 1.5), v > 0 ? v : 1.5 * (std::exp(v) - 1), "F.elu(a, 1.5)");
  ACTIVATION("silu", wide, silu(x[0]), v / (1 + std::exp(-v)), "F.silu(a)");
  ACTIVATION("softplus", wide, softplus(x[0]), std::log(1 + std::exp(v)), "F.softplus(a)");
  // PyTorch's own hardsigmoid has a float32 constant in its gradient.
  ACTIVATION("hardsigmoid", wide, hardsigmoid(x[0]), std::clamp(v + 3, 0.0, 6.0) / 6,
             "F.relu6(a + 3) / 6");
  ACTIVATION("hardswish", wide, hardswish(x[0]), v * std::clamp(v + 3, 0.0, 6.0) / 6,
             "F.hardswish(a)");
  ACTIVATION("exp", wide, exp(x[0]), std::exp(v), "a.exp()");
  ACTIVATION("log", positive, log(x[0]), std::log(v), "a.log()");
  ACTIVATION("sqrt", positive, sqrt(x[0]), std::sqrt(v), "a.sqrt()");
  ACTIVATION("square", wide, square(x[0]), v * v, "a.square()");
  ACTIVATION("reciprocal", positive, 3 / x[0], 3 / v, "3 / a");

  const Input kinks = data({3}).with({0, 1, -1});
  ACTIVATION("abs_kink", kinks, abs(x[0]), std::abs(v), "a.abs()");
  ACTIVATION("clamp01_kinks", kinks, clamp01(x[0]), std::clamp(v, 0.0, 1.0), "a.clamp(0, 1)");

  const auto leaky = [](double v, double slope) { return v > 0 ? v : v * slope; };
  cases.push_back({"prelu",
                   {wide, parameter({3})},
                   RUN(prelu(x[0], x[1])),
                   REFERENCE(reference::combine(x[0], {{3, 1, 1}, x[1].values}, leaky)),
                   "F.prelu(a, b)"});
  cases.push_back({"prelu_shared",
                   {data({4, 3}), parameter({1})},
                   RUN(prelu(x[0], x[1])),
                   REFERENCE(reference::combine(x[0], x[1], leaky)),
                   "F.prelu(a, b)"});
}

Array log_softmax_of(const Array& x) {
  const Array totals =
      reference::reduce(x.map([](double v) { return std::exp(v); }), {1}, true, reference::sum);
  return reference::combine(x, totals, [](double v, double total) { return v - std::log(total); });
}

void add_softmax(Cases& cases) {
  for (const auto& [kind, input] : {std::pair{"rows", data({3, 7})},
                                    {"pixels", data({2, 5, 3, 2})},
                                    {"long", data({3, 600})},
                                    {"large", data({9, 40}, 96, 128)}}) {
    cases.push_back({std::string("softmax_") + kind,
                     {input},
                     RUN(softmax(x[0])),
                     REFERENCE(log_softmax_of(x[0]).map([](double v) { return std::exp(v); })),
                     "a.softmax(1)"});
  }
  cases.push_back({"log_softmax",
                   {data({2, 5, 3, 2})},
                   RUN(log_softmax(x[0])),
                   REFERENCE(log_softmax_of(x[0])),
                   "a.log_softmax(1)"});
}

const CaseFamily activations(add_activations);
const CaseFamily softmaxes(add_softmax);

}  // namespace
}  // namespace convoy::test
