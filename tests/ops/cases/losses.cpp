#include <cmath>

#include "base/errors.hpp"
#include "ops/cases/case.hpp"
#include "ops/cases/references.hpp"

namespace convoy::test {
namespace {

constexpr int64_t ignored = 1;

Array cross_entropy_reference(const Arrays& x, double smoothing, int64_t ignored_label) {
  const Array& logits = x[0];
  const int64_t classes = logits.dim(1);
  const auto weight = [&](int64_t c) { return x.size() > 2 ? x[2].values[c] : 1; };
  const Array shifted = reference::combine(
      logits, reference::reduce(logits, {1}, true, reference::maximum), std::minus{});
  const Array log_sums =
      reference::reduce(shifted.map([](double v) { return std::exp(v); }), {1}, true,
                        [](const auto& row) { return std::log(reference::sum(row)); });
  const Array labels{log_sums.shape, x[1].values};
  double loss = 0;
  double total_weight = 0;
  for_each_index(logits.shape, [&](const Index& at) {
    const auto label = static_cast<int64_t>(labels[at]);
    if (label == ignored_label) return;
    const double target =
        (at[1] == label ? 1 - smoothing : 0) + smoothing / static_cast<double>(classes);
    if (target > 0) loss += weight(at[1]) * target * (log_sums[at] - shifted[at]);
    if (at[1] == label) total_weight += weight(label);
  });
  return Array::scalar(total_weight == 0 ? 0 : loss / total_weight);
}

Case cross_entropy_case(const std::string& name, std::vector<Input> inputs, double smoothing,
                        int64_t ignored_label = -100) {
  const bool weighted = inputs.size() > 2;
  return {"cross_entropy_" + name, std::move(inputs),
          [=](const Tensors& x) {
            return softmax_cross_entropy(x[0], x[1],
                                         {smoothing, ignored_label, weighted ? x[2] : Tensor()});
          },
          [=](const Arrays& x) { return cross_entropy_reference(x, smoothing, ignored_label); },
          fmt::format("F.cross_entropy(a, b, {}, ignore_index={}, label_smoothing={})",
                      weighted ? "c" : "None", ignored_label, smoothing)};
}

void add_cross_entropy(Cases& cases) {
  cases.push_back(cross_entropy_case("plain", {data({7, 10}), integers({7}, 10)}, 0));
  cases.push_back(cross_entropy_case("smoothed", {data({1, 1000}), integers({1}, 1000)}, 0.2));
  cases.push_back(cross_entropy_case("batch_2000", {data({2000, 3}), integers({2000}, 3)}, 0.1));
  cases.push_back(
      cross_entropy_case("large_logits", {data({5, 4}, -160, 160), integers({5}, 4)}, 0));
  cases.push_back(cross_entropy_case(
      "masked_class", {data({1, 3}).with({-INFINITY, 1, 2}), integers({1}, 3).with({1})}, 0));
  cases.push_back(cross_entropy_case(
      "pixels_weighted",
      {data({2, 4, 3, 5}), integers({2, 3, 5}, 4), parameter({4}, 0.5, 2).fixed()}, 0.1, ignored));
  cases.push_back(cross_entropy_case(
      "huge_logits", {data({1, 2}).with({0x1p27, 0x1p27}), integers({1}, 2)}, 0.25));
  // PyTorch gives NaN here.
  cases.push_back(cross_entropy_case(
      "all_ignored", {data({2, 3}), integers({2}, 3).with({ignored, ignored})}, 0, ignored));
  cases.back().torch.clear();
}

/// A loss that sums a function of each element and its target, and divides by `divisor`.
void add_summed(Cases& cases, const std::string& name, Tensor (*loss)(const Tensor&, const Tensor&),
                const Input& y, double (*term)(double, double), double divisor,
                const std::string& torch) {
  cases.push_back({name,
                   {y, data(y.shape, 0.1, 0.9)},
                   RUN(loss(x[0], x[1])),
                   REFERENCE(Array::scalar(
                       reference::sum(reference::combine(x[0], x[1], term).values) / divisor)),
                   torch});
}

void add_other_losses(Cases& cases) {
  const Input y = data({4, 3, 1, 5});
  const auto squared = [](double a, double t) { return (a - t) * (a - t); };
  add_summed(cases, "half_squared_error", half_squared_error, y, squared, 8,
             "F.mse_loss(a, b, reduction='sum') / 8");
  add_summed(cases, "mean_squared_error", mean_squared_error, y, squared, 60, "F.mse_loss(a, b)");
  add_summed(
      cases, "mean_absolute_error", mean_absolute_error, y,
      [](double a, double t) { return std::abs(a - t); }, 60, "F.l1_loss(a, b)");
  add_summed(
      cases, "cross_entropy_of_probabilities", cross_entropy, data({4, 7}, 0, 1),
      [](double p, double t) { return -t * std::log(p + 1e-7); }, 4,
      "-(b * (a + 1e-7).log()).sum() / 4");
  add_summed(
      cases, "bce_with_logits", bce_with_logits, data({4, 7}, -128, 128),
      [](double a, double t) { return std::log(1 + std::exp(a)) - t * a; }, 4,
      "F.binary_cross_entropy_with_logits(a, b, reduction='sum') / 4");
  cases.push_back(
      {"cross_entropy_soft_targets",
       {data({3, 5}), data({3, 5}, 0, 1), parameter({5}, 0.5, 2).fixed()},
       RUN(softmax_cross_entropy(x[0], x[1], {.label_smoothing = 0.25, .class_weights = x[2]})),
       [](const Arrays& x) {
         const Array totals = reference::reduce(x[0].map([](double v) { return std::exp(v); }), {1},
                                                true, reference::sum);
         const Array terms = generate({3, 5}, [&](const Index& at) {
           return x[2][at] * (0.75 * x[1][at] + 0.05) * (std::log(totals[at]) - x[0][at]);
         });
         return Array::scalar(reference::sum(terms.values) / 3);
       },
       "F.cross_entropy(a, b, c, label_smoothing=0.25)"});
}

const CaseFamily other_losses(add_other_losses);
const CaseFamily cross_entropies(add_cross_entropy);

}  // namespace
}  // namespace convoy::test
