// The less common layers with parameters, and the normalizations other than batch norm.
#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "ops/cases/layers.hpp"
#include "ops/cases/references.hpp"

namespace convoy::test {

Case response_norm_case(const std::string& name, const Shape& shape,
                        const ResponseNormOptions& options) {
  const auto normalize = [=](const Arrays& x) {
    const int64_t width = shape[1] / options.partitions;
    return generate(shape, [&](const Index& own) {
      double denominator = options.kappa;
      Index other = own;
      for (other[1] = 0; other[1] < shape[1]; ++other[1]) {
        if (other[1] / width == own[1] / width && std::abs(other[1] - own[1]) <= options.size / 2)
          denominator += options.alpha * std::pow(x[0][other], 2);
      }
      return x[0][own] * std::pow(denominator, -options.beta);
    });
  };
  return {
      "response_norm_" + name,
      {data(shape)},
      RUN(local_response_norm(x[0], options)),
      normalize,
      fmt::format("torch.cat([F.local_response_norm(p, {0}, {1} * {0}, {2}, {3}) for p in "
                  "a.chunk({4}, 1)], 1)",
                  options.size, options.alpha, options.beta, options.kappa, options.partitions)};
}

namespace {

Array transposed_convolution(const Array& x, const Array& w, const Shape& shape,
                             const ConvTransposeOptions& options) {
  Array y = Array::zeros(shape);
  for_each_index(x.shape, [&](const Index& at) {
    const int64_t first = at[1] / (x.dim(1) / options.groups) * w.dim(1);
    for_each_index({w.dim(1), w.dim(2), w.dim(3)}, [&](const Index& tap) {
      const int64_t i =
          at[2] * options.stride[0] + tap[1] * options.dilation[0] - options.padding[0];
      const int64_t j =
          at[3] * options.stride[1] + tap[2] * options.dilation[1] - options.padding[1];
      if (i >= 0 && i < shape[2] && j >= 0 && j < shape[3])
        y[{at[0], first + tap[0], i, j}] += x[at] * w[{at[1], tap[0], tap[1], tap[2]}];
    });
  });
  return y;
}

Array passed_through(const Arrays& x, int64_t kept, bool rectifies) {
  const Array input = generate(x[0].shape, [&](const Index& at) {
    return rectifies && at[1] >= kept ? reference::relu(x[0][at]) : x[0][at];
  });
  const ConvOptions same{.padding = {x[1].dim(2) / 2, x[1].dim(3) / 2}, .border = Border::circular};
  const Array y = reference::add_bias(reference::conv2d(input, x[1], same), x[2]);
  return generate(y.shape, [&](const Index& at) { return at[1] < kept ? x[0][at] : y[at]; });
}

Array locally_connected_reference(const Arrays& x) {
  const Array& w = x[1];
  const Array padded = reference::pad2d(x[0], {w.dim(3) / 2, w.dim(4) / 2}, Border::circular);
  return generate4({x[0].dim(0), w.dim(2), w.dim(0), w.dim(1)}, [&](int64_t n, int64_t o, int64_t i,
                                                                    int64_t j) {
    double total = x[2][{o, i, j}];
    for_each_index({w.dim(3), w.dim(4), w.dim(5)}, [&](const Index& tap) {
      total += w[{i, j, o, tap[0], tap[1], tap[2]}] * padded[{n, tap[2], i + tap[0], j + tap[1]}];
    });
    return total;
  });
}

void add_weighted(Cases& cases) {
  const ConvTransposeOptions doubling{.stride = 2, .padding = 1};
  cases.push_back({"conv_transpose",
                   {data({2, 8, 3, 4}), data({8, 3, 4, 4}, -1, 1), parameter({3})},
                   RUN(conv_transpose2d(x[0], x[1], x[2], doubling)),
                   REFERENCE(reference::add_bias(
                       transposed_convolution(x[0], x[1], {2, 3, 6, 8}, doubling), x[2])),
                   "F.conv_transpose2d(a, b, c, 2, 1)"});
  const ConvTransposeOptions odd{{3, 2}, {0, 1}, {2, 1}, {1, 2}, 2};
  cases.push_back({"conv_transpose_odd",
                   {data({1, 6, 1, 3}), data({6, 2, 2, 3}, -1, 1)},
                   RUN(conv_transpose2d(x[0], x[1], {}, odd)),
                   REFERENCE(transposed_convolution(x[0], x[1], {1, 4, 4, 8}, odd)),
                   "F.conv_transpose2d(a, b, None, (3, 2), (0, 1), (2, 1), 2, (1, 2))"});

  for (const int64_t kept : {0, 2, 3}) {
    const int64_t rows = kept == 3 ? 1 : 3;
    const bool rectifies = rows > 1;
    cases.push_back(
        {fmt::format("pass_through_{}", kept),
         {data({2, 3, 4, 5}), data({5, 3, rows, 3}, -1, 1), parameter({5})},
         RUN(pass_through_conv2d(x[0], x[1], x[2], {kept, rectifies})),
         REFERENCE(passed_through(x, kept, rectifies)),
         fmt::format(
             "torch.cat([a[:, :{0}], F.conv2d({1}, b, c)[:, {0}:]], 1)", kept,
             torch_pad(rectifies
                           ? fmt::format("torch.cat([a[:, :{0}], a[:, {0}:].relu()], 1)", kept)
                           : "a",
                       {rows / 2, 1}, Border::circular))});
  }
  for (const int64_t rows : {1, 3}) {
    cases.push_back(
        {fmt::format("locally_connected_{}", rows),
         {data({2, 3, 2, 4}), data({2, 4, 5, rows, 3, 3}, -1, 1), parameter({5, 2, 4})},
         RUN(locally_connected(x[0], x[1], x[2])),
         locally_connected_reference,
         fmt::format(
             "torch.einsum('ncijuv,ijouvc->noij', {}.unfold(2, {}, 1).unfold(3, 3, 1), b) + c",
             torch_pad("a", {rows / 2, 1}, Border::circular), rows)});
  }
  const Input position = parameter({3, 4, 5});
  cases.push_back({"position_bias",
                   {data({2, 3, 4, 5}), position},
                   RUN(position_bias(x[0], x[1])),
                   REFERENCE(reference::add(x[0], x[1])),
                   "a + b"});
  cases.push_back(
      {"position_affine",
       {data({2, 3, 4, 5}), position, position},
       RUN(position_affine(x[0], x[1], x[2])),
       REFERENCE(generate(x[0].shape,
                          [&](const Index& at) { return x[0][at] * (1 + x[1][at]) + x[2][at]; })),
       "a * (1 + b) + c"});
}

/// Standardizes each of `runs` equal runs of the elements, in row-major order.
Array standardized_runs(const Array& x, int64_t runs) {
  const Array rows{{runs, x.size() / runs}, x.values};
  const Array means = reference::reduce(rows, {1}, true, reference::mean);
  const Array variances = reference::reduce(rows, {1}, true, reference::variance);
  return {x.shape, generate(rows.shape, [&](const Index& at) {
                     return (rows[at] - means[at]) / std::sqrt(variances[at] + 1e-5);
                   }).values};
}

Array scaled_channels(const Array& y, const Array& weight, const Array& bias) {
  return generate(
      y.shape, [&](const Index& at) { return y[at] * weight.values[at[1]] + bias.values[at[1]]; });
}

void add_normalizations(Cases& cases) {
  const Input pictures = data({2, 6, 3, 5}, 0, 4);
  const Input channel = parameter({6}, 0.5, 1.5);
  cases.push_back({"group_norm",
                   {pictures, channel, channel},
                   RUN(group_norm(x[0], 2, x[1], x[2])),
                   REFERENCE(scaled_channels(standardized_runs(x[0], 4), x[1], x[2])),
                   "F.group_norm(a, 2, b, c)"});
  cases.push_back(
      {"group_norm_empty", {data({0, 6, 3, 5})}, RUN(group_norm(x[0], 3)), REFERENCE(x[0])});
  cases.push_back({"group_norm_packed_far_from_zero",
                   {data({3, 16, 4, 5}, 12, 20)},
                   RUN(group_norm(x[0], 4)),
                   REFERENCE(standardized_runs(x[0], 12)),
                   "F.group_norm(a, 4)"});
  cases.push_back({"group_norm_rank_3",
                   {data({2, 6, 7}), channel, channel},
                   RUN(group_norm(x[0], 2, x[1], x[2])),
                   REFERENCE(scaled_channels(standardized_runs(x[0], 4), x[1], x[2])),
                   "F.group_norm(a, 2, b, c)"});
  cases.push_back({"layer_norm_of_pictures",
                   {pictures, parameter({6, 3, 5})},
                   RUN(layer_norm(x[0], 1, x[1])),
                   REFERENCE(reference::multiply(standardized_runs(x[0], 2), x[1])),
                   "F.layer_norm(a, (6, 3, 5), b)"});
  cases.push_back({"instance_norm",
                   {pictures, channel, channel},
                   RUN(instance_norm(x[0], x[1], x[2])),
                   REFERENCE(scaled_channels(standardized_runs(x[0], 12), x[1], x[2])),
                   "F.instance_norm(a, weight=b, bias=c)"});
  cases.push_back(
      {"layer_norm",
       {pictures, parameter({3, 5}), parameter({3, 5})},
       RUN(layer_norm(x[0], -2, x[1], x[2])),
       REFERENCE(reference::add(reference::multiply(standardized_runs(x[0], 12), x[1]), x[2])),
       "F.layer_norm(a, (3, 5), b, c)"});
  cases.push_back({"batch_norm_rank_3",
                   {data({3, 6, 7}), channel, channel, channel.fixed(), channel.fixed()},
                   RUN(batch_norm(x[0], x[1], x[2], x[3], x[4], true)),
                   REFERENCE(reference::batch_norm(x[0], x[1], x[2])),
                   "F.batch_norm(a, d, e, b, c, True)"});
  cases.push_back(
      {"channel_moments",
       {data({3, 6, 7})},
       [](const Tensors& x) {
         const ChannelSums sums = channel_moments(x[0]);
         return concat({sums.sum, sums.sum_of_squares}, 0);
       },
       REFERENCE(reference::concat(
           {reference::reduce(x[0], {0, 2}, false, reference::sum),
            reference::reduce(reference::multiply(x[0], x[0]), {0, 2}, false, reference::sum)},
           0)),
       "torch.cat([a.sum((0, 2)), (a * a).sum((0, 2))])"});
  cases.push_back({"batch_norm_apply",
                   {pictures, channel, channel, channel, channel},
                   RUN(batch_norm_apply(x[0], x[1], x[2], x[3], x[4])),
                   REFERENCE(scaled_channels(generate(x[0].shape,
                                                      [&](const Index& at) {
                                                        return (x[0][at] - x[1].values[at[1]]) /
                                                               x[2].values[at[1]];
                                                      }),
                                             x[3], x[4])),
                   "((a.movedim(1, 3) - b) / c * d + e).movedim(3, 1)"});
  cases.push_back(response_norm_case("usual", {2, 12, 3, 2}, {.partitions = 2}));
  cases.push_back(response_norm_case("strong", {1, 15, 2, 3}, {7, 0.4, 0.6, 1, 3}));
  for (const int64_t size : {3, 5, 9}) {
    cases.push_back(
        response_norm_case(fmt::format("packed_{}", size), {2, 48, 2, 3}, {size, 0.4, 0.6, 1, 2}));
    cases.push_back(
        response_norm_case(fmt::format("planar_{}", size), {2, 38, 5}, {size, 0.4, 0.6, 1, 2}));
  }
  cases.push_back(response_norm_case("batch_2000", {2000, 3, 1, 1}, {3, 0.4}));
}

/// By its definition, with every residual.
Array encoding_of(const Arrays& x) {
  const int64_t count = x[1].dim(0), channels = x[1].dim(1);
  const Array pixels{{x[0].dim(0), channels, x[0].size() / (x[0].dim(0) * channels)}, x[0].values};
  Array sums = Array::zeros({pixels.dim(0), count, channels});
  for_each_index({pixels.dim(0), pixels.dim(2)}, [&](const Index& at) {
    const Array residuals = generate(
        {count, channels}, [&](const Index& k) { return pixels[{at[0], k[1], at[1]}] - x[1][k]; });
    std::vector<double> weights(count);
    double total = 0;
    for (int64_t k = 0; k < count; ++k) {
      for (int64_t d = 0; d < channels; ++d)
        weights[k] += x[2].values[k] * std::pow(residuals[{k, d}], 2);
      total += weights[k] = std::exp(weights[k]);
    }
    for_each_index(residuals.shape, [&](const Index& k) {
      sums[{at[0], k[0], k[1]}] += weights[k[0]] / total * residuals[k];
    });
  });
  return sums;
}

void add_encodings(Cases& cases) {
  for (const Shape& shape : {Shape{2, 16, 5, 3}, Shape{3, 5, 7}, Shape{1, 8, 1, 1}}) {
    cases.push_back({fmt::format("encoding_{}", fmt::join(shape, "x")),
                     {data(shape, -1, 1), parameter({shape[1] == 5 ? 3 : 8, shape[1]}, -0.4, 0.4),
                      parameter({shape[1] == 5 ? 3 : 8}, -0.5, 0)},
                     RUN(encoding(x[0], x[1], x[2])),
                     encoding_of,
                     "(lambda r: ((c * r.square().sum(3)).softmax(2)[..., None] * "
                     "r).sum(1))(a.flatten(2).mT[:, :, None] - b)"});
  }
}

const CaseFamily encodings(add_encodings);
const CaseFamily weighted(add_weighted);
const CaseFamily normalizations(add_normalizations);

}  // namespace
}  // namespace convoy::test
