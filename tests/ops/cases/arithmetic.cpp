// Elementwise functions, reductions, and changes of shape and type.
#include <cmath>

#include "graph/trace.hpp"
#include "ops/cases/case.hpp"
#include "ops/cases/references.hpp"
#include "ops/convert.hpp"

namespace convoy::test {
namespace {

template <class Operation>
void add_binary(Cases& cases, const std::string& name, const std::string& symbol,
                Operation operation) {
  const std::vector<std::tuple<std::string, Shape, Shape>> shapes{
      {"same", {2, 3, 4, 5}, {2, 3, 4, 5}},
      {"per_channel", {2, 3, 4, 5}, {3, 1, 1}},
      {"both_ways", {4, 1, 3}, {2, 1, 5, 1}},
      {"scalar", {}, {7}},
      {"empty", {0, 3}, {3}}};
  for (const auto& [kind, a, b] : shapes) {
    cases.push_back({name + "_" + kind,
                     {data(a), data(b, 1, 3)},
                     [=](const Tensors& x) { return operation(x[0], x[1]); },
                     [=](const Arrays& x) { return reference::combine(x[0], x[1], operation); },
                     "a " + symbol + " b"});
  }
}

void add_unary(Cases& cases, const std::string& name, const Input& input,
               const std::function<Tensor(const Tensor&)>& run, double (*formula)(double),
               const std::string& torch) {
  cases.push_back({name,
                   {input},
                   [=](const Tensors& x) { return run(x[0]); },
                   [=](const Arrays& x) { return x[0].map(formula); },
                   torch});
}

void add_elementwise(Cases& cases) {
  add_binary(cases, "add", "+", std::plus{});
  add_binary(cases, "sub", "-", std::minus{});
  add_binary(cases, "mul", "*", std::multiplies{});
  add_binary(cases, "div", "/", std::divides{});
  cases.push_back({"fan_out",
                   {data({3, 5})},
                   [](const Tensors& x) { return x[0] * x[0] + x[0]; },
                   [](const Arrays& x) { return x[0].map([](double v) { return v * v + v; }); },
                   "a * a + a"});
  add_unary(
      cases, "scalars", data({3, 5}), [](const Tensor& x) { return 2 - (-x / 4 + 1) * 3; },
      [](double x) { return 2 - (-x / 4 + 1) * 3; }, "2 - (-a / 4 + 1) * 3");
  add_unary(cases, "relu_rank_3", data({3, 5, 7}), relu, reference::relu, "F.relu(a)");
  add_unary(cases, "relu_kink_and_nan", data({2, 3}).with({-1, 0, 1, NAN, INFINITY, -INFINITY}),
            relu, reference::relu, "F.relu(a)");
  add_unary(cases, "relu_empty", data({0, 3}), relu, reference::relu, "F.relu(a)");
  add_unary(cases, "gelu_wide", data({400}, -16, 16), gelu, reference::gelu, "F.gelu(a)");
  add_unary(cases, "gelu_nan", data({1, 2}).with({NAN, 1}), gelu, reference::gelu, "F.gelu(a)");
}

void add_reductions(Cases& cases) {
  const std::vector<std::tuple<std::string, Shape, Axes, bool, std::string>> forms{
      {"all", {2, 3, 4, 5}, {}, false, "None"},
      {"channels", {2, 3, 4, 5}, {0, 2, 3}, false, "(0, 2, 3)"},
      {"keeping", {2, 3, 4, 5}, {-2}, true, "-2"},
      {"to_rank_4", {2, 3, 2, 4, 5}, {2}, false, "2"},
      {"long", {3, 20'000}, {1}, false, "1"},
      {"pixels", {3, 136, 7, 9}, {2, 3}, true, "(2, 3)"},
      {"tall", {3001, 5}, {0}, false, "0"},
      {"packed_channels", {2, 24, 3, 3}, {1}, false, "1"},
      {"many", {5000, 17}, {1}, false, "1"}};
  for (const auto& [kind, shape, axes, keep, dims] : forms) {
    const std::string arguments = "(" + dims + (keep ? ", True)" : ")");
    cases.push_back({"sum_" + kind,
                     {data(shape)},
                     [axes = axes, keep = keep](const Tensors& x) { return sum(x[0], axes, keep); },
                     [axes = axes, keep = keep](const Arrays& x) {
                       return reference::reduce(x[0], axes, keep, reference::sum);
                     },
                     "a.sum" + arguments});
    cases.push_back(
        {"mean_" + kind,
         {data(shape)},
         [axes = axes, keep = keep](const Tensors& x) { return mean(x[0], axes, keep); },
         [axes = axes, keep = keep](const Arrays& x) {
           return reference::reduce(x[0], axes, keep, reference::mean);
         },
         "a.mean" + arguments});
  }
  cases.push_back({"sum_empty",
                   {data({0, 3})},
                   [](const Tensors& x) { return sum(x[0], {0}); },
                   [](const Arrays&) { return Array::zeros({3}); },
                   "a.sum(0)"});
}

void add_reshapes(Cases& cases) {
  const std::vector<std::tuple<std::string, Shape, Shape, Shape>> forms{
      {"flatten", {2, 3, 4, 5}, {0, -1}, {2, 60}},
      {"unflatten", {2, 60}, {0, 3, -1, 5}, {2, 3, 4, 5}},
      {"both_channels_last", {2, 3, 4, 5}, {2, 6, 2, 5}, {2, 6, 2, 5}},
      {"pixels_alone", {2, 3, 4, 5}, {0, 0, 2, 10}, {2, 3, 2, 10}},
      {"one_channel", {2, 1, 4, 5}, {-1}, {40}},
      {"empty_batch", {0, 3, 4, 5}, {0, -1}, {0, 60}}};
  for (const auto& [kind, from, asked, to] : forms) {
    cases.push_back({"reshape_" + kind,
                     {data(from)},
                     [asked = asked](const Tensors& x) { return reshape(x[0], asked); },
                     [to = to](const Arrays& x) { return Array{to, x[0].values}; },
                     "a.reshape(" + detail::to_string(to) + ")"});
  }
  const auto same = [](const Arrays& x) { return x[0]; };
  cases.push_back({"clone",
                   {data({2, 3, 4, 5})},
                   [](const Tensors& x) { return x[0].clone(); },
                   same,
                   "a.clone()"});
  cases.push_back({"convert_through_integers",
                   {integers({2, 3, 4, 5}, 256, DType::u8)},
                   [](const Tensors& x) {
                     return x[0].to(DType::f32).to(DType::i32).to(DType::u16).to(DType::f64);
                   },
                   same});
  // More tensors than one launch takes, of whole numbers that bfloat16 holds exactly.
  cases.push_back(
      {"narrow_all",
       {integers({1500}, 256)},
       [](const Tensors& x) {
         return detail::apply_all(detail::NarrowAll{}, Tensors(70, x[0].to(DType::f32))).back();
       },
       same});
}

const CaseFamily elementwise(add_elementwise);
const CaseFamily reductions(add_reductions);
const CaseFamily reshapes(add_reshapes);

}  // namespace
}  // namespace convoy::test
