// Arithmetic, reductions, shapes and comparisons.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "convoy/tensor.hpp"

namespace CONVOY_EXPORT convoy {

/// Axes of a tensor; -1 is the last. For a reduction, none means all.
using Axes = std::vector<int64_t>;

// New tensors. See also Tensor::full and Tensor::from_values.

Tensor eye(int64_t size, DType dtype = DType::f32, Device device = {});
/// Has the type, device and shape of x.
Tensor full_like(const Tensor& x, double value);

// Arithmetic. Shapes broadcast as in NumPy.

Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
Tensor operator/(const Tensor& a, const Tensor& b);
Tensor operator+(const Tensor& a, double b);
Tensor operator-(const Tensor& a, double b);
Tensor operator*(const Tensor& a, double b);
Tensor operator/(const Tensor& a, double b);
Tensor operator+(double a, const Tensor& b);
Tensor operator-(double a, const Tensor& b);
Tensor operator*(double a, const Tensor& b);
Tensor operator/(double a, const Tensor& b);
Tensor operator-(const Tensor& a);

Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor square(const Tensor& x);
/// The values of x, through which no gradient flows.
Tensor detach(const Tensor& x);

/// Of the matrices in the last two axes. Any axes before those broadcast.
Tensor matmul(const Tensor& a, const Tensor& b);
Tensor transpose(const Tensor& matrix);
Tensor trace(const Tensor& matrix);

// Reductions. They accumulate in float64, and turn bfloat16 into float32.

Tensor sum(const Tensor& x, const Axes& axes = {}, bool keep_axes = false);
Tensor mean(const Tensor& x, const Axes& axes = {}, bool keep_axes = false);
/// Equal extremes share the gradient. NaN wins, and no values at all give an infinity.
Tensor amax(const Tensor& x, const Axes& axes = {}, bool keep_axes = false);
Tensor amin(const Tensor& x, const Axes& axes = {}, bool keep_axes = false);
/// The position of the first maximum, as i64.
Tensor argmax(const Tensor& x, int64_t axis = 1);
Tensor sum_squares(const Tensor& x);
/// Zero for no values.
Tensor max_abs(const Tensor& x);
/// [R, C] to [1, C].
Tensor mean_rows(const Tensor& x);
/// Subtracts from each sample its own mean.
Tensor center_samples(const Tensor& x);

// Shapes. Elements count in row-major order, and every result is a tensor of its own.

/// A size of 0 keeps that axis of x, and one size may be -1 for whatever is left.
Tensor reshape(const Tensor& x, const Shape& shape);
/// [N, ...] to [N, everything else].
Tensor flatten(const Tensor& x);
/// [N, everything else] to [N, sample...].
Tensor unflatten(const Tensor& x, const Shape& sample);
/// Axis i of the result is axis order[i] of x.
Tensor permute(const Tensor& x, const Axes& order);

inline constexpr int64_t to_end = std::numeric_limits<int64_t>::max();
/// From `begin` to before `end`; a negative one counts from the end of the axis.
Tensor slice(const Tensor& x, int64_t axis, int64_t begin, int64_t end = to_end, int64_t step = 1);
Tensor concat(const Tensors& parts, int64_t axis = 1);

// Single elements.

double get(const Tensor& x, const std::vector<int64_t>& index);
/// A copy of x with one element replaced, or added to.
Tensor set(const Tensor& x, const std::vector<int64_t>& index, double value);
Tensor add_at(const Tensor& x, const std::vector<int64_t>& index, double value);

// Questions. Their answers come to the host, so they cannot be asked inside `compile`.

/// The rows of scores [N, K] whose first maximum is at their label.
int64_t count_correct(const Tensor& scores, const Tensor& labels);
double accuracy(const Tensor& scores, const Tensor& labels);
/// False for different shapes. Elements are compared as float64.
bool equal(const Tensor& a, const Tensor& b);
/// Whether |a - b| <= atol + rtol * |b| throughout. NaN fails.
bool allclose(const Tensor& a, const Tensor& b, double rtol = 1e-5, double atol = 1e-8);

struct Summary {
  double max, min, mean;
  bool has_nan, has_infinity;
};
Summary summary(const Tensor& x);

}  // namespace convoy
