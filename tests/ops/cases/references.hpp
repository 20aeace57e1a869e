// References that several families of cases build on, written straight from the definitions.
#pragma once

#include "convoy/ops.hpp"
#include "support/array.hpp"

namespace convoy::test::reference {

double relu(double x);
double gelu(double x);

/// Elementwise, with broadcasting.
Array combine(const Array& a, const Array& b,
              const std::function<double(double, double)>& function);
/// Gathers the values along the axes (all, if none), and turns each such list into one.
Array reduce(const Array& x, const Axes& axes, bool keep_axes,
             const std::function<double(const std::vector<double>&)>& function);
double sum(const std::vector<double>& values);
double mean(const std::vector<double>& values);
/// Divides by the count.
double variance(const std::vector<double>& values);

Array add(const Array& a, const Array& b);
Array multiply(const Array& a, const Array& b);
Array slice(const Array& x, size_t axis, int64_t begin, int64_t end, int64_t step = 1);
Array concat(const Arrays& parts, size_t axis = 1);
Array pad2d(const Array& x, const Padding& padding, Border border);

Array add_bias(const Array& x, const Array& bias);
Array conv2d(const Array& unpadded, const Array& w, const ConvOptions& options);
/// Hands `function` the values that each window covers inside the picture.
Array pool2d(const Array& x, Pair window, const PoolOptions& options,
             const std::function<double(const std::vector<double>&)>& function);
/// NaN if any value is.
double maximum(const std::vector<double>& values);

/// Every axis but the channels'.
Axes beside_channels(const Array& x);
Array batch_norm(const Array& x, const Array& weight, const Array& bias, const Array& mean,
                 const Array& variance);
/// With the batch's own statistics.
Array batch_norm(const Array& x, const Array& weight, const Array& bias);

}  // namespace convoy::test::reference
