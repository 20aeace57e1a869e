#include "ops/cases/references.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace convoy::test::reference {

double relu(double x) { return std::isnan(x) ? x : std::max(x, 0.0); }

double gelu(double x) { return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2; }

Array combine(const Array& a, const Array& b,
              const std::function<double(double, double)>& function) {
  Shape shape(std::max(a.shape.size(), b.shape.size()), 1);
  for (const Array* operand : {&a, &b}) {
    for (size_t axis = 0; axis < operand->shape.size(); ++axis) {
      if (operand->dim(axis) != 1)
        shape[shape.size() - operand->shape.size() + axis] = operand->dim(axis);
    }
  }
  return generate(shape, [&](const Index& at) { return function(a[at], b[at]); });
}

Array reduce(const Array& x, const Axes& axes, bool keep_axes,
             const std::function<double(const std::vector<double>&)>& function) {
  const int64_t rank = std::ssize(x.shape);
  Shape kept = x.shape;
  Shape dropped;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (axes.empty() ||
        std::ranges::count(axes, axis) + std::ranges::count(axes, axis - rank) > 0) {
      kept[axis] = 1;
    } else {
      dropped.push_back(x.dim(axis));
    }
  }
  Array result = Array::zeros(kept);
  std::vector<std::vector<double>> lists(result.size());
  for_each_index(x.shape, [&](const Index& at) { lists[result.offset(at)].push_back(x[at]); });
  std::ranges::transform(lists, result.values.begin(), function);
  if (!keep_axes) result.shape = dropped;
  return result;
}

double sum(const std::vector<double>& values) {
  return static_cast<double>(std::accumulate(values.begin(), values.end(), 0.0L));
}

double mean(const std::vector<double>& values) {
  return sum(values) / static_cast<double>(values.size());
}

double variance(const std::vector<double>& values) {
  std::vector<double> squares = values;
  for (const double centre = mean(values); double& value : squares)
    value = std::pow(value - centre, 2);
  return mean(squares);
}

double maximum(const std::vector<double>& values) {
  return std::ranges::any_of(values, [](double value) { return std::isnan(value); })
             ? NAN
             : std::ranges::max(values);
}

Array add(const Array& a, const Array& b) { return combine(a, b, std::plus{}); }

Array multiply(const Array& a, const Array& b) { return combine(a, b, std::multiplies{}); }

Array slice(const Array& x, size_t axis, int64_t begin, int64_t end, int64_t step) {
  Shape shape = x.shape;
  shape[axis] = (end - begin + step - 1) / step;
  return generate(shape, [&](Index at) {
    at[axis] = begin + step * at[axis];
    return x[at];
  });
}

Array concat(const Arrays& parts, size_t axis) {
  Shape shape = parts.front().shape;
  shape[axis] = 0;
  for (const Array& part : parts) shape[axis] += part.dim(axis);
  return generate(shape, [&](Index at) {
    auto part = parts.begin();
    for (; at[axis] >= part->dim(axis); ++part) at[axis] -= part->dim(axis);
    return (*part)[at];
  });
}

Array pad2d(const Array& x, const Padding& padding, Border border) {
  const auto inside = [&](int64_t i, int64_t extent) {
    while (i < 0 || i >= extent) {
      if (border == Border::zeros) return int64_t{-1};
      if (border == Border::circular) i += i < 0 ? extent : -extent;
      if (border == Border::reflect) i = i < 0 ? -i : 2 * (extent - 1) - i;
      if (border == Border::replicate) i = std::clamp<int64_t>(i, 0, extent - 1);
    }
    return i;
  };
  const Shape shape{x.dim(0), x.dim(1), x.dim(2) + padding.top + padding.bottom,
                    x.dim(3) + padding.left + padding.right};
  return generate4(shape, [&](int64_t n, int64_t c, int64_t p, int64_t q) {
    const int64_t i = inside(p - padding.top, x.dim(2));
    const int64_t j = inside(q - padding.left, x.dim(3));
    return i < 0 || j < 0 ? 0 : x[{n, c, i, j}];
  });
}

Array add_bias(const Array& x, const Array& bias) {
  return generate(x.shape, [&](const Index& at) { return x[at] + bias.values[at[1]]; });
}

Array conv2d(const Array& unpadded, const Array& w, const ConvOptions& options) {
  const Array x = pad2d(unpadded, options.padding, options.border);
  const auto places = [&](size_t axis) {
    const int64_t reach = options.dilation[axis] * (w.dim(2 + axis) - 1) + 1;
    return (x.dim(2 + axis) - reach) / options.stride[axis] + 1;
  };
  return generate4(
      {x.dim(0), w.dim(0), places(0), places(1)}, [&](int64_t n, int64_t k, int64_t p, int64_t q) {
        const int64_t group = k / (w.dim(0) / options.groups);
        double total = 0;
        const double* weight = w.values.data() + k * w.dim(1) * w.dim(2) * w.dim(3);
        for (int64_t c = group * w.dim(1); c < (group + 1) * w.dim(1); ++c) {
          const double* plane = x.values.data() + (n * x.dim(1) + c) * x.dim(2) * x.dim(3);
          for (int64_t u = 0; u < w.dim(2); ++u) {
            for (int64_t v = 0; v < w.dim(3); ++v, ++weight) {
              const int64_t i = p * options.stride[0] + u * options.dilation[0];
              const int64_t j = q * options.stride[1] + v * options.dilation[1];
              total += *weight * plane[i * x.dim(3) + j];
            }
          }
        }
        return total;
      });
}

Array pool2d(const Array& x, Pair window, const PoolOptions& options,
             const std::function<double(const std::vector<double>&)>& function) {
  const Pair stride = options.stride[0] == 0 ? window : options.stride;
  const auto places = [&](size_t axis) {
    const int64_t end = x.dim(2 + axis) + options.padding[axis];
    int64_t count = 0;
    for (int64_t start = -options.padding[axis]; start < x.dim(2 + axis); start += stride[axis]) {
      const bool earlier_fell_short = start - stride[axis] + window[axis] < end;
      if (start + window[axis] <= end || (options.ceil_mode && earlier_fell_short)) ++count;
    }
    return count;
  };
  return generate4({x.dim(0), x.dim(1), places(0), places(1)},
                   [&](int64_t n, int64_t c, int64_t p, int64_t q) {
                     std::vector<double> values;
                     for_each_index({window[0], window[1]}, [&](const Index& tap) {
                       const int64_t i = p * stride[0] + tap[0] - options.padding[0];
                       const int64_t j = q * stride[1] + tap[1] - options.padding[1];
                       if (i >= 0 && i < x.dim(2) && j >= 0 && j < x.dim(3))
                         values.push_back(x[{n, c, i, j}]);
                     });
                     return function(values);
                   });
}

Axes beside_channels(const Array& x) {
  Axes axes(x.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  axes.erase(axes.begin() + 1);
  return axes;
}

Array batch_norm(const Array& x, const Array& weight, const Array& bias, const Array& mean,
                 const Array& variance) {
  return generate(x.shape, [&](const Index& at) {
    const int64_t c = at[1];
    return (x[at] - mean.values[c]) / std::sqrt(variance.values[c] + 1e-5) * weight.values[c] +
           bias.values[c];
  });
}

Array batch_norm(const Array& x, const Array& weight, const Array& bias) {
  return batch_norm(x, weight, bias, reduce(x, beside_channels(x), false, mean),
                    reduce(x, beside_channels(x), false, variance));
}

}  // namespace convoy::test::reference
