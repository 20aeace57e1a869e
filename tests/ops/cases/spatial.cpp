// Padding, pooling beyond the maximum, filters, shuffles and resizing.
#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "ops/cases/layers.hpp"
#include "ops/cases/references.hpp"

namespace convoy::test {
namespace {

double resize_filter(double distance, const ResizeOptions& options) {
  const double d = std::abs(distance);
  if (options.mode == Interpolation::bilinear) return std::max(1 - d, 0.0);
  const double a = options.antialias ? -0.5 : -0.75;
  if (d <= 1) return (a + 2) * d * d * d - (a + 3) * d * d + 1;
  return d < 2 ? a * d * d * d - 5 * a * d * d + 8 * a * d - 4 * a : 0;
}

/// The matrix [targets, sources] that resizes one axis, with a target pixel `step` sources wide.
Array resize_matrix(int64_t sources, int64_t targets, double step, const ResizeOptions& options) {
  Array matrix = Array::zeros({targets, sources});
  for (int64_t t = 0; t < targets; ++t) {
    const auto place = static_cast<double>(t);
    if (options.mode == Interpolation::nearest) {
      matrix[{t, std::min(static_cast<int64_t>(place * step + 1e-9), sources - 1)}] = 1;
      continue;
    }
    const int64_t beyond = options.antialias ? 0 : 3;
    const double width = options.antialias ? std::max(step, 1.0) : 1;
    double total = 0;
    for (int64_t k = -beyond; k < sources + beyond; ++k) {
      const double weight =
          resize_filter((static_cast<double>(k) + 0.5 - (place + 0.5) * step) / width, options);
      matrix[{t, std::clamp<int64_t>(k, 0, sources - 1)}] += weight;
      total += weight;
    }
    for (int64_t k = 0; k < sources; ++k) matrix[{t, k}] /= total;
  }
  return matrix;
}

Array resized(const Array& x, Pair size, double factor, const ResizeOptions& options) {
  const auto matrix = [&](size_t axis) {
    const double ratio = static_cast<double>(x.dim(2 + axis)) / static_cast<double>(size[axis]);
    return resize_matrix(x.dim(2 + axis), size[axis], factor > 0 ? 1 / factor : ratio, options);
  };
  const Array down = matrix(0);
  const Array across = matrix(1);
  const int64_t height = x.dim(2);
  const int64_t width = x.dim(3);
  return generate4(
      {x.dim(0), x.dim(1), size[0], size[1]}, [&](int64_t n, int64_t c, int64_t p, int64_t q) {
        double total = 0;
        for (int64_t k = 0; k < height * width; ++k) {
          total += down.values[p * height + k / width] * across.values[q * width + k % width] *
                   x.values[(n * x.dim(1) + c) * height * width + k];
        }
        return total;
      });
}

std::string torch_mode(const ResizeOptions& options) {
  const std::array modes{"nearest", "bilinear", "bicubic"};
  return fmt::format("mode='{}', antialias=bool({:d})", modes.at(static_cast<size_t>(options.mode)),
                     options.antialias);
}

}  // namespace

Case resize_case(const std::string& name, const Shape& shape, Pair size,
                 const ResizeOptions& options) {
  return {"resize_" + name,
          {data(shape)},
          RUN(resize(x[0], size, options)),
          REFERENCE(resized(x[0], size, 0, options)),
          fmt::format("F.interpolate(a, {}, {})", torch_pair(size), torch_mode(options))};
}

Case pad_case(const std::string& name, const Shape& shape, const Padding& padding, Border border) {
  return {"pad_" + name,
          {data(shape)},
          RUN(pad2d(x[0], padding, border)),
          REFERENCE(reference::pad2d(x[0], padding, border)),
          torch_pad("a", padding, border)};
}

Case avg_pool_case(const std::string& name, const Shape& shape, Pair window,
                   const PoolOptions& options) {
  const auto average = [=](const Arrays& x) {
    const Array sums = reference::pool2d(x[0], window, options, reference::sum);
    Array counted = x[0].map([](double) { return 1; });
    PoolOptions counting = options;
    if (options.count_padding) {
      counted = reference::pad2d(counted, options.padding, Border::replicate);
      counting.padding = 0;
    }
    const Array counts = reference::pool2d(counted, window, counting, reference::sum);
    return generate(sums.shape, [&](const Index& at) { return sums[at] / counts[at]; });
  };
  return {"avg_pool_" + name,
          {data(shape)},
          RUN(avg_pool2d(x[0], window, options)),
          average,
          fmt::format("F.avg_pool2d(a, {}, {}, {}, bool({:d}), bool({:d}))", torch_pair(window),
                      torch_pair(options.stride[0] == 0 ? window : options.stride),
                      torch_pair(options.padding), options.ceil_mode, options.count_padding)};
}

namespace {

void add_padding(Cases& cases) {
  const Shape shape{2, 3, 4, 5};
  cases.push_back(pad_case("zeros_and_trims", shape, {1, -2, -1, 3}, Border::zeros));
  cases.push_back(pad_case("circular", shape, {1, 4, 0, 2}, Border::circular));
  cases.push_back(pad_case("reflect", shape, {3, 1, 2, 4}, Border::reflect));
  cases.push_back(pad_case("replicate", shape, {3, 0, 6, 1}, Border::replicate));
  // PyTorch goes round at most once.
  cases.push_back(pad_case("many_times_round", {1, 2, 2, 1}, 5, Border::circular));
  cases.back().torch.clear();
  cases.push_back({"zero_pad2d",
                   {data(shape)},
                   RUN(zero_pad2d(x[0], 2)),
                   REFERENCE(reference::pad2d(x[0], 2, Border::zeros)),
                   "F.pad(a, (2,) * 4)"});
  cases.push_back({"trim2d",
                   {data(shape)},
                   RUN(trim2d(x[0], 1)),
                   REFERENCE(reference::slice(reference::slice(x[0], 2, 1, 3), 3, 1, 4)),
                   "a[..., 1:-1, 1:-1]"});
  cases.push_back({"crop2d",
                   {data(shape)},
                   RUN(crop2d(x[0], {0, 2}, 3)),
                   REFERENCE(reference::slice(reference::slice(x[0], 2, 0, 3), 3, 2, 5)),
                   "a[..., :3, 2:]"});
}

Array adaptive(const Array& x, Pair size, double (*function)(const std::vector<double>&)) {
  return generate4({x.dim(0), x.dim(1), size[0], size[1]},
                   [&](int64_t n, int64_t c, int64_t p, int64_t q) {
                     const auto overlaps = [&](size_t axis, int64_t place, int64_t pixel) {
                       return (pixel + 1) * size[axis] > place * x.dim(2 + axis) &&
                              pixel * size[axis] < (place + 1) * x.dim(2 + axis);
                     };
                     std::vector<double> values;
                     for_each_index({x.dim(2), x.dim(3)}, [&](const Index& at) {
                       if (overlaps(0, p, at[0]) && overlaps(1, q, at[1]))
                         values.push_back(x[{n, c, at[0], at[1]}]);
                     });
                     return function(values);
                   });
}

/// The index of the first maximum of each 2x2 tile.
Array tile_indices(const Array& x) {
  return generate4({x.dim(0), x.dim(1), x.dim(2) / 2, x.dim(3) / 2},
                   [&](int64_t n, int64_t c, int64_t p, int64_t q) {
                     Index best{n, c, 2 * p, 2 * q};
                     for_each_index({2, 2}, [&](const Index& tap) {
                       if (const Index at{n, c, 2 * p + tap[0], 2 * q + tap[1]}; x[at] > x[best])
                         best = at;
                     });
                     return best[2] * x.dim(3) + best[3];
                   });
}

void add_more_pooling(Cases& cases) {
  cases.push_back(avg_pool_case("tiles", {2, 3, 5, 7}, {2, 3}, {}));
  cases.push_back(avg_pool_case("padded", {1, 5, 6, 7}, 3, {2, 1, true, true}));
  cases.push_back(avg_pool_case("uncounted_padding", {2, 3, 6, 7}, 3, {2, 1, true, false}));
  const Input pictures = data({2, 3, 7, 4});
  const Pair size{3, 6};
  cases.push_back({"adaptive_avg_pool",
                   {pictures},
                   RUN(adaptive_avg_pool2d(x[0], size)),
                   REFERENCE(adaptive(x[0], size, reference::mean)),
                   "F.adaptive_avg_pool2d(a, (3, 6))"});
  cases.push_back({"adaptive_max_pool",
                   {pictures},
                   RUN(adaptive_max_pool2d(x[0], size)),
                   REFERENCE(adaptive(x[0], size, reference::maximum)),
                   "F.adaptive_max_pool2d(a, (3, 6))"});
  cases.push_back({"global_avg_pool",
                   {pictures},
                   RUN(global_avg_pool2d(x[0])),
                   REFERENCE(adaptive(x[0], 1, reference::mean)),
                   "a.mean((2, 3), True)"});
  cases.push_back({"global_max_pool",
                   {pictures},
                   RUN(global_max_pool2d(x[0])),
                   REFERENCE(adaptive(x[0], 1, reference::maximum)),
                   "a.amax((2, 3), True)"});
  cases.push_back({"global_max_pool_packed",
                   {data({2, 16, 15, 21})},
                   RUN(global_max_pool2d(x[0])),
                   REFERENCE(adaptive(x[0], 1, reference::maximum)),
                   "F.adaptive_max_pool2d(a, 1)"});
  // The origin's indices went wrong from column 1000 on.
  cases.push_back({"max_pool_indices",
                   {data({1, 2, 4, 1003}).fixed()},
                   RUN(max_pool2d_with_indices(x[0], 2).indices),
                   REFERENCE(tile_indices(x[0])),
                   "F.max_pool2d(a, 2, return_indices=True)[1]"});
  cases.push_back({"max_unpool",
                   {pictures, data({2, 3, 3, 2})},
                   RUN(max_unpool2d(x[1], max_pool2d_with_indices(x[0], 2).indices, x[0])),
                   [](const Arrays& x) {
                     Array y = Array::zeros(x[0].shape);
                     const Array indices = tile_indices(x[0]);
                     for_each_index(indices.shape, [&](const Index& at) {
                       const int64_t index = std::llround(indices[at]);
                       y[{at[0], at[1], index / 4, index % 4}] = x[1][at];
                     });
                     return y;
                   },
                   "F.max_unpool2d(b, F.max_pool2d(a, 2, return_indices=True)[1], 2, "
                   "output_size=a.shape) + 0 * a"});
}

Array of_neighbours(const Array& x,
                    const std::function<double(const std::vector<double>&)>& function) {
  return reference::pool2d(reference::pad2d(x, 1, Border::circular), 3, {.stride = 1}, function);
}

void add_filters(Cases& cases) {
  const auto blur = [](const std::vector<double>& v) {
    return (v[0] + v[2] + v[6] + v[8] + 2 * (v[1] + v[3] + v[5] + v[7]) + 4 * v[4]) / 16;
  };
  const auto median = [](std::vector<double> values) -> double {
    if (std::isnan(reference::sum(values))) return NAN;
    std::ranges::sort(values);
    return values[4];
  };
  const std::string windows =
      "F.pad(a, (1,) * 4, 'circular').unfold(2, 3, 1).unfold(3, 3, 1).flatten(4)";
  for (const Shape& shape : {Shape{2, 3, 5, 4}, Shape{1, 2, 1, 1}, Shape{1, 1, 2, 3}}) {
    cases.push_back({fmt::format("blur_{}", shape[2]),
                     {data(shape)},
                     RUN(blur3x3(x[0])),
                     REFERENCE(of_neighbours(x[0], blur)),
                     windows + " @ a.new_tensor([1, 2, 1, 2, 4, 2, 1, 2, 1]) / 16"});
    cases.push_back({fmt::format("median_{}", shape[2]),
                     {data(shape)},
                     RUN(median3x3(x[0])),
                     REFERENCE(of_neighbours(x[0], median)),
                     windows + ".median(4).values"});
  }
  cases.push_back({"median_ties",
                   {data({1, 1, 3, 4}).with({1, 1, 0, 1, 0, 1, 1, 2, 1, 0, 1, 1})},
                   RUN(median3x3(x[0])),
                   REFERENCE(of_neighbours(x[0], median)),
                   windows + ".sort(dim=4, stable=True).values[..., 4]"});
  // Full packs of channels and of a row, with ties, both zeros, and then NaN.
  for (const Shape& shape : {Shape{2, 16, 4, 5}, Shape{2, 1, 4, 24}, Shape{2, 1, 2, 8}}) {
    Array packed = generate4(shape, [](int64_t n, int64_t c, int64_t i, int64_t j) {
      return static_cast<double>((n + c * i + j * j + 3 * i) % 4) *
             ((c + i * j) % 2 == 0 ? 0.5 : -0.5);
    });
    cases.push_back({fmt::format("median_packed_{}", shape[3]),
                     {data(packed.shape).with(packed.values)},
                     RUN(median3x3(x[0])),
                     REFERENCE(of_neighbours(x[0], median)),
                     windows + ".sort(dim=4, stable=True).values[..., 4]"});
    packed.values[27] = NAN;
    cases.push_back({fmt::format("median_packed_nan_{}", shape[3]),
                     {data(packed.shape).with(packed.values).fixed()},
                     RUN(median3x3(x[0])),
                     REFERENCE(of_neighbours(x[0], median)),
                     windows + ".median(4).values"});
  }
  cases.push_back({"median_nan",
                   {data({1, 1, 1, 5}).with({1, NAN, 0, 2, 3}).fixed()},
                   RUN(median3x3(x[0])),
                   REFERENCE(of_neighbours(x[0], median)),
                   windows + ".median(4).values"});
}

/// Moves every element between the two forms: to the wide one, or from it.
Array shuffled(const Array& x, const Shape& wide_shape, Pair factor, ChannelOrder order) {
  const int64_t block = factor[0] * factor[1];
  const bool widens = x.shape != wide_shape;
  Array y = Array::zeros(
      widens ? wide_shape
             : Shape{x.dim(0), x.dim(1) * block, x.dim(2) / factor[0], x.dim(3) / factor[1]});
  for_each_index(wide_shape, [&](const Index& wide) {
    const int64_t within = wide[2] % factor[0] * factor[1] + wide[3] % factor[1];
    const int64_t channel =
        order == ChannelOrder::crd ? wide[1] * block + within : within * wide_shape[1] + wide[1];
    const Index deep{wide[0], channel, wide[2] / factor[0], wide[3] / factor[1]};
    y[widens ? wide : deep] = x[widens ? deep : wide];
  });
  return y;
}

void add_shuffles(Cases& cases) {
  Shape wide{2, 3, 4, 8};
  const auto add = [&](const std::string& name, Pair factor, ChannelOrder order,
                       const std::string& forth, const std::string& back) {
    const Shape deep{2, wide[1] * factor[0] * factor[1], 4 / factor[0], 8 / factor[1]};
    cases.push_back({"pixel_shuffle_" + name,
                     {data(deep)},
                     RUN(pixel_shuffle(x[0], factor, order)),
                     REFERENCE(shuffled(x[0], wide, factor, order)),
                     forth});
    cases.push_back({"pixel_unshuffle_" + name,
                     {data(wide)},
                     RUN(pixel_unshuffle(x[0], factor, order)),
                     REFERENCE(shuffled(x[0], wide, factor, order)),
                     back});
  };
  add("crd", 2, ChannelOrder::crd, "F.pixel_shuffle(a, 2)", "F.pixel_unshuffle(a, 2)");
  add("dcr", 2, ChannelOrder::dcr,
      "F.pixel_shuffle(a.unflatten(1, (4, -1)).transpose(1, 2).flatten(1, 2), 2)",
      "F.pixel_unshuffle(a, 2).unflatten(1, (-1, 4)).transpose(1, 2).flatten(1, 2)");
  add("1d", {1, 4}, ChannelOrder::dcr, "a.unflatten(1, (4, 3)).permute(0, 2, 3, 4, 1).flatten(3)",
      "a.unflatten(3, (2, 4)).permute(0, 4, 1, 2, 3).flatten(1, 2)");
  wide[1] = 16;
  add("packed", 2, ChannelOrder::crd, "F.pixel_shuffle(a, 2)", "F.pixel_unshuffle(a, 2)");
}

void add_resizing(Cases& cases) {
  using enum Interpolation;
  for (int index = 0;
       const ResizeOptions options :
       {ResizeOptions{nearest}, {bilinear}, {bilinear, true}, {bicubic}, {bicubic, true}}) {
    const std::string name = std::to_string(index++);
    cases.push_back(resize_case("up_and_down_" + name, {2, 3, 11, 4}, {4, 9}, options));
    cases.push_back(resize_case("one_pixel_" + name, {1, 2, 1, 1}, 3, options));
    cases.push_back({"rescale_" + name,
                     {data({1, 3, 7, 9})},
                     RUN(rescale(x[0], 0.5, options)),
                     REFERENCE(resized(x[0], {3, 4}, 0.5, options)),
                     "F.interpolate(a, scale_factor=0.5, " + torch_mode(options) + ")"});
  }
}

const CaseFamily paddings(add_padding);
const CaseFamily more_pooling(add_more_pooling);
const CaseFamily filters(add_filters);
const CaseFamily shuffles(add_shuffles);
const CaseFamily resizing(add_resizing);

}  // namespace
}  // namespace convoy::test
