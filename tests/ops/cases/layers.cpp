// Products, convolutions, pooling and batch norm, alone and in the chains that are fused.
#include "ops/cases/layers.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "graph/trace.hpp"
#include "ops/cases/references.hpp"
#include "ops/linear.hpp"

namespace convoy::test {

std::string torch_pair(Pair pair) { return fmt::format("({}, {})", pair[0], pair[1]); }

std::string torch_pad(const std::string& x, const Padding& padding, Border border) {
  const std::array modes{"constant", "circular", "reflect", "replicate"};
  return fmt::format("F.pad({}, ({}, {}, {}, {}), '{}')", x, padding.left, padding.right,
                     padding.top, padding.bottom, modes.at(static_cast<size_t>(border)));
}

Case conv_case(const std::string& name, const Shape& x, int64_t filters, Pair kernel,
               const ConvOptions& options) {
  return {"conv_" + name,
          {data(x), data({filters, x[1] / options.groups, kernel[0], kernel[1]}, -1, 1),
           parameter({filters})},
          [=](const Tensors& in) { return conv2d(in[0], in[1], in[2], options); },
          [=](const Arrays& in) {
            return reference::add_bias(reference::conv2d(in[0], in[1], options), in[2]);
          },
          fmt::format("F.conv2d({}, b, c, {}, 0, {}, {})",
                      torch_pad("a", options.padding, options.border), torch_pair(options.stride),
                      torch_pair(options.dilation), options.groups)};
}

Case max_pool_case(const std::string& name, const Input& x, Pair window,
                   const PoolOptions& options) {
  return {"max_pool_" + name,
          {x},
          [=](const Tensors& in) { return max_pool2d(in[0], window, options); },
          [=](const Arrays& in) {
            return reference::pool2d(in[0], window, options, reference::maximum);
          },
          fmt::format("F.max_pool2d(a, {}, {}, {}, ceil_mode=bool({}))", torch_pair(window),
                      torch_pair(options.stride[0] == 0 ? window : options.stride),
                      torch_pair(options.padding), int{options.ceil_mode})};
}

Case chain_case(const std::string& name, const Shape& x, MapKind map, ActivationKind activation,
                Pair window, const PoolOptions& options) {
  const Shape channels{x[1]};
  Case made{"chain_" + name,
            {data(x)},
            [](const Tensors& in) { return in[0]; },
            [](const Arrays& in) { return in[0]; },
            "a"};
  if (map == MapKind::bias) {
    made.inputs.push_back(parameter(channels));
    made.run = [](const Tensors& in) { return detail::add_bias(in[0], in[1]); };
    made.reference = [](const Arrays& in) { return reference::add_bias(in[0], in[1]); };
    made.torch = x.size() == 2 ? "a + b" : "a + b[:, None, None]";
  } else if (map != MapKind::none) {
    const bool training = map == MapKind::batch_norm;
    // The weights' signs alternate: a negative one turns the largest value into the smallest.
    made.inputs.insert(made.inputs.end(),
                       {parameter(channels, 0.5, 1.5), parameter(channels),
                        parameter(channels).fixed(), parameter(channels, 0.5, 2).fixed()});
    const Array signs = generate(channels, [](const Index& at) { return at[0] % 2 == 0 ? 1 : -1; });
    made.inputs.push_back(parameter(channels).with(signs.values).fixed());
    made.run = [=](const Tensors& in) {
      return batch_norm(in[0], in[1] * in[5], in[2], in[3], in[4], training);
    };
    made.reference = [=](const Arrays& in) {
      const Array weight = reference::combine(in[1], in[5], std::multiplies{});
      return training ? reference::batch_norm(in[0], weight, in[2])
                      : reference::batch_norm(in[0], weight, in[2], in[3], in[4]);
    };
    made.torch = fmt::format("F.batch_norm(a, d, e, b * f, c, bool({}))", int{training});
  }
  if (activation != ActivationKind::none) {
    const bool is_relu = activation == ActivationKind::relu;
    made.run = [=, inner = made.run](const Tensors& in) {
      return (is_relu ? relu : gelu)(inner(in));
    };
    made.reference = [=, inner = made.reference](const Arrays& in) {
      return inner(in).map(is_relu ? reference::relu : reference::gelu);
    };
    made.torch = fmt::format("F.{}({})", is_relu ? "relu" : "gelu", made.torch);
  }
  if (window != Pair(1)) {
    const Case pooling = max_pool_case("", data(x), window, options);
    made.run = [=, inner = made.run](const Tensors& in) { return pooling.run({inner(in)}); };
    made.reference = [=, inner = made.reference](const Arrays& in) {
      return pooling.reference({inner(in)});
    };
    made.torch = fmt::format("(lambda a: {})({})", pooling.torch, made.torch);
  }
  return made;
}

namespace {

Array product(const Array& a, const Array& b, bool transpose_a, bool transpose_b) {
  return generate({a.dim(transpose_a ? 1 : 0), b.dim(transpose_b ? 0 : 1)}, [&](const Index& at) {
    double total = 0;
    for (int64_t k = 0; k < a.dim(transpose_a ? 0 : 1); ++k) {
      total += a[transpose_a ? Index{k, at[0]} : Index{at[0], k}] *
               b[transpose_b ? Index{at[1], k} : Index{k, at[1]}];
    }
    return total;
  });
}

void add_products(Cases& cases) {
  for (const bool ta : {false, true}) {
    for (const bool tb : {false, true}) {
      cases.push_back(
          {fmt::format("matmul_{:d}{:d}", ta, tb),
           {data(ta ? Shape{7, 5} : Shape{5, 7}), data(tb ? Shape{3, 7} : Shape{7, 3})},
           [=](const Tensors& x) { return detail::apply_op(detail::Matmul{ta, tb}, x[0], x[1]); },
           [=](const Arrays& x) { return product(x[0], x[1], ta, tb); },
           fmt::format("a{} @ b{}", ta ? ".T" : "", tb ? ".T" : "")});
    }
  }
  for (const auto& [name, left, right] :
       {std::tuple{"stacks", Shape{2, 3, 5, 7}, Shape{2, 3, 7, 3}},
        {"aligned_stacks", Shape{2, 2, 16, 8}, Shape{2, 2, 8, 24}},
        {"broadcast_stacks", Shape{2, 1, 5, 7}, Shape{3, 7, 3}}}) {
    const auto reference = [](const Arrays& x) {
      const int64_t depth = x[0].dim(3);
      const Shape shape{2, x[1].shape.end()[-3], x[0].dim(2), x[1].shape.back()};
      return generate4(shape, [&](int64_t n, int64_t m, int64_t i, int64_t j) {
        double total = 0;
        for (int64_t k = 0; k < depth; ++k) total += x[0][{n, m, i, k}] * x[1][{n, m, k, j}];
        return total;
      });
    };
    cases.push_back({fmt::format("matmul_of_{}", name),
                     {data(left), data(right)},
                     RUN(matmul(x[0], x[1])),
                     reference,
                     "a @ b"});
  }
  cases.push_back({"matmul_of_each_plane_with_itself",
                   {data({2, 3, 5, 4})},
                   RUN(matmul(x[0], permute(x[0], {0, 1, 3, 2}))),
                   [](const Arrays& x) {
                     const Shape shape{x[0].dim(0), x[0].dim(1), x[0].dim(2), x[0].dim(2)};
                     return generate4(shape, [&](int64_t n, int64_t c, int64_t i, int64_t j) {
                       double total = 0;
                       for (int64_t k = 0; k < x[0].dim(3); ++k)
                         total += x[0][{n, c, i, k}] * x[0][{n, c, j, k}];
                       return total;
                     });
                   },
                   "a @ a.mT"});
  cases.push_back({"matmul_empty_sum",
                   {data({2, 0}), data({0, 3})},
                   [](const Tensors& x) { return matmul(x[0], x[1]); },
                   [](const Arrays&) { return Array::zeros({2, 3}); },
                   "a @ b"});
  const std::vector<std::tuple<std::string, Shape, int64_t>> layers{{"one_row", {1, 9}, 5},
                                                                    {"aligned", {16, 64}, 32},
                                                                    {"pictures", {3, 2, 3, 4}, 10},
                                                                    {"batch_2000", {2000, 3}, 2}};
  for (const auto& [kind, shape, outputs] : layers) {
    const int64_t inputs = Array::zeros(shape).size() / shape[0];
    cases.push_back({"linear_" + kind,
                     {data(shape), data({outputs, inputs}, -1, 1), parameter({outputs})},
                     [](const Tensors& x) { return linear(x[0], x[1], x[2]); },
                     [=](const Arrays& x) {
                       return reference::add_bias(
                           product({{x[0].dim(0), inputs}, x[0].values}, x[1], false, true), x[2]);
                     },
                     "F.linear(a.flatten(1), b, c)"});
  }
}

void add_convolutions(Cases& cases) {
  cases.push_back(conv_case("grey", {2, 1, 9, 8}, 6, 5, {}));
  cases.push_back(conv_case("padded", {3, 16, 6, 6}, 32, 3, {.padding = 1}));
  cases.push_back(conv_case("odd_channels", {1, 5, 7, 6}, 3, {2, 3}, {.padding = {0, 2}}));
  cases.push_back(
      conv_case("stride_skips_rows", {2, 3, 10, 9}, 4, 3, {.stride = {2, 4}, .padding = {1, 0}}));
  cases.push_back(conv_case("dilated", {2, 4, 9, 9}, 8, 3, {.padding = 2, .dilation = {2, 3}}));
  cases.push_back(conv_case("grouped", {2, 6, 5, 5}, 9, 3, {.padding = 1, .groups = 3}));
  cases.push_back(
      conv_case("depthwise", {2, 8, 6, 5}, 8, 3, {.stride = 2, .padding = 1, .groups = 8}));
  cases.push_back(conv_case("one_pixel", {4, 7, 1, 1}, 5, 1, {}));
  cases.push_back(conv_case("padding_beyond_kernel", {1, 2, 3, 3}, 2, 1, {.padding = 2}));
  cases.push_back(
      conv_case("asymmetric", {2, 3, 5, 6}, 4, 3, {.stride = 2, .padding = {0, 1, 2, 0}}));
  cases.push_back(
      conv_case("circular", {2, 3, 5, 6}, 4, 5, {.padding = 2, .border = Border::circular}));
  cases.push_back(conv_case("circular_1d", {2, 3, 2, 6}, 4, {1, 3},
                            {.padding = {0, 1}, .border = Border::circular}));
  cases.push_back(
      conv_case("reflect", {1, 3, 5, 6}, 4, 3, {.padding = 1, .border = Border::reflect}));
  cases.push_back(
      conv_case("replicate", {1, 3, 1, 1}, 4, 3, {.padding = 1, .border = Border::replicate}));
  cases.push_back(conv_case("batch_2000", {2000, 2, 2, 2}, 3, 2, {}));
  cases.push_back(conv_case("empty", {0, 3, 4, 4}, 2, 3, {}));
}

void add_pooling(Cases& cases) {
  cases.push_back(max_pool_case("overlapping", data({2, 3, 7, 8}), 3, {.stride = 2, .padding = 1}));
  cases.push_back(max_pool_case("ceil_mode", data({1, 5, 6, 5}), {3, 2},
                                {.stride = 2, .padding = 1, .ceil_mode = true}));
  for (const int64_t side : {2, 3, 4}) {
    cases.push_back(max_pool_case(fmt::format("packed_{}", side), data({2, 16, 7, 8}), side,
                                  {.stride = 2, .padding = 1, .ceil_mode = side == 3}));
  }
  cases.push_back(max_pool_case("dense", data({2, 8, 5, 4}), 3, {.stride = 1, .padding = 1}));
  cases.push_back(max_pool_case("with_gaps", data({2, 8, 8, 9}), 2, {.stride = 3}));
  cases.push_back(max_pool_case("wide_slots", data({1, 2, 17, 34}), 17, {}));
  cases.push_back(max_pool_case("one_pixel", data({3, 2, 1, 1}), 1, {}));
  cases.push_back(max_pool_case("empty", data({0, 2, 4, 4}), 2, {}));
  cases.push_back(max_pool_case("ties", data({1, 1, 2, 4}).with({1, 1, -3, 2, 1, 1, 2, 2}), 2, {}));
  cases.push_back(max_pool_case("minus_infinity",
                                data({1, 1, 2, 2}).with(std::vector(4, -double{INFINITY})), 2, {}));
  const Array nans = generate4({4, 8, 2, 2}, [](int64_t n, int64_t c, int64_t i, int64_t j) {
    return n == 2 * i + j ? NAN : static_cast<double>(c - i + j);
  });
  cases.push_back(max_pool_case("nan_in_each_slot", data(nans.shape).with(nans.values), 2, {}));
}

void add_chains(Cases& cases) {
  const std::array maps{"plain", "bias", "norm", "running"};
  const std::array activations{"linear", "relu", "gelu"};
  // Odd channels take the narrow kernels and 40 the wide ones; pooling leaves a rim.
  const std::vector<std::pair<Shape, Pair>> shapes{
      {{9, 21}, 1}, {{3, 40, 5, 4}, 1}, {{2, 5, 7, 8}, {2, 3}}, {{3, 40, 5, 5}, 2}};
  for (size_t m = 0; m < maps.size(); ++m) {
    for (size_t a = 0; a < activations.size(); ++a) {
      for (const auto& [shape, tile] : shapes) {
        if (m == 0 && a == 0 && tile == Pair(1)) continue;
        cases.push_back(chain_case(
            fmt::format("{}_{}_{}_by_{}", maps.at(m), activations.at(a), shape[1], tile[1]), shape,
            MapKind(m), ActivationKind(a), tile));
      }
    }
  }
  using enum MapKind;
  constexpr ActivationKind rectified = ActivationKind::relu;
  cases.push_back(chain_case("norm_many_parts", {5, 8, 31, 29}, MapKind::batch_norm, rectified, 3));
  cases.push_back(chain_case("bias_many_parts", {5, 8, 31, 29}, bias, rectified, 2));
  cases.push_back(chain_case("norm_many_channels", {6, 520}, MapKind::batch_norm, rectified, 1));
  cases.push_back(
      chain_case("norm_batch_2000", {2000, 3, 1, 1}, MapKind::batch_norm, rectified, 1));
  cases.push_back(chain_case("norm_batch_1", {1, 3, 4, 3}, MapKind::batch_norm, rectified, 1));
  cases.push_back(
      chain_case("norm_overlapping", {3, 24, 9, 8}, MapKind::batch_norm, rectified, 3, {2, 1}));
  cases.push_back(chain_case("bias_overlapping", {3, 136, 7, 7}, bias, rectified, 3, {2}));
  cases.push_back(chain_case("running_empty", {0, 3, 2, 2}, running_norm, rectified, 2));

  // Without a gradient to compute, the whole of this is one kernel.
  for (const int64_t channels : {5, 40}) {
    for (const bool infers : {false, true}) {
      std::vector inputs{data({3, channels, 5, 4}), parameter({channels}),
                         data({3, channels, 5, 4})};
      for (Input& input : inputs) input.has_gradient = !infers;
      cases.push_back(
          {fmt::format("chain_residual_{}_{}", channels, infers ? "inferred" : "trained"), inputs,
           RUN(gelu(x[2] + detail::add_bias(x[0], x[1]))),
           REFERENCE(reference::add(x[2], reference::add_bias(x[0], x[1])).map(reference::gelu)),
           "F.gelu(c + a + b[:, None, None])"});
    }
  }
}

/// The end of a residual block, whose result is used once or twice.
void add_residual_blocks(Cases& cases) {
  for (const bool projects : {false, true}) {
    const Shape shape{projects ? 3 : 11, projects ? 136 : 8, 5, 7};
    const Input channel = parameter({shape[1]}, 0.5, 1.5);
    // The sum keeps away from relu's kink, where rounding would decide the gradient.
    const Array sides = generate4(shape, [](int64_t n, int64_t c, int64_t i, int64_t j) {
      return (n + c * i + j) % 2 == 0 ? 3.0 : -3.0;
    });
    const Input small = parameter({shape[1]}, 0.05, 0.2);
    cases.push_back(
        {projects ? "residual_with_projection" : "residual_used_twice",
         {data(shape), data(shape).with(sides.values), small, channel, channel.fixed()},
         [=](const Tensors& x) {
           const Tensor shortcut =
               projects ? batch_norm(x[1], x[3] * 2, x[2], x[4], x[4], true) : x[1];
           const Tensor y = relu(batch_norm(x[0], x[2], x[3] * 0.1, x[4], x[4], true) + shortcut);
           return projects ? y : y * 2 + square(y);
         },
         [=](const Arrays& x) {
           const auto times = [](const Array& a, double factor) {
             return a.map([=](double v) { return v * factor; });
           };
           const Array shortcut =
               projects ? reference::batch_norm(x[1], times(x[3], 2), x[2]) : x[1];
           const Array y =
               reference::add(reference::batch_norm(x[0], x[2], times(x[3], 0.1)), shortcut)
                   .map(reference::relu);
           return projects ? y : y.map([](double v) { return v * (2 + v); });
         }});
  }
}

/// What one training step leaves in the running mean and variance, here added together.
void add_running_statistics(Cases& cases) {
  const Input channel = parameter({3}, 0.5, 2).fixed();
  cases.push_back({"batch_norm_running_statistics",
                   {data({4, 3, 2, 5}, 0, 4).fixed(), channel, channel},
                   [](const Tensors& x) {
                     batch_norm(x[0], x[1], x[1], x[1], x[2], true, {.momentum = 0.25});
                     return x[1] + x[2];
                   },
                   [](const Arrays& x) {
                     const Array batch =
                         reference::reduce(x[0], {0, 2, 3}, false, [](const auto& values) {
                           return reference::mean(values) + reference::variance(values) * 40 / 39;
                         });
                     return generate({3}, [&](const Index& c) {
                       return 0.75 * (x[1][c] + x[2][c]) + 0.25 * batch[c];
                     });
                   },
                   "(F.batch_norm(a, b, c, None, None, True, 0.25), b + c)[1]"});
}

const CaseFamily products(add_products);
const CaseFamily convolutions(add_convolutions);
const CaseFamily pooling(add_pooling);
const CaseFamily chains(add_chains);
const CaseFamily residual_blocks(add_residual_blocks);
const CaseFamily running_statistics(add_running_statistics);

}  // namespace
}  // namespace convoy::test
