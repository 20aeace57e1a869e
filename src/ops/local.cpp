#include "ops/local.hpp"

#include "convoy/ops.hpp"
#include "ops/checks.hpp"

namespace convoy {
namespace detail {

TensorType LocallyConnected::infer(const TensorType& x, const TensorType& w) const {
  require_pictures(x);
  const auto [height, width, k, r, s, c] = dims<6>(w, "weight");
  if (x.shape != Shape{x.dim(0), c, height, width} || r % 2 == 0 || s % 2 == 0) {
    fail<ShapeError>("input {} needs a weight [{}, {}, K, R, S, {}] with R and S odd, not {}", x,
                     x.dim(2), x.dim(3), x.dim(1), w);
  }
  return {common_dtype(x, w), {x.dim(0), k, height, width}};
}

void LocallyConnected::gradient(Backward& back, const Tensor& x, const Tensor& w,
                                const Tensor& dy) const {
  if (back.wants(w)) back.add(w, apply_op(LocalWeightGrad{w.shape()}, dy, x));
  if (back.wants(x)) back.add(x, apply_op(LocalInputGrad{}, dy, w));
}

}  // namespace detail

using namespace detail;

namespace {

/// `values` in the type of x, if there is one for each position of a sample.
Tensor at_each_position(std::string_view function, const Tensor& values, const Tensor& x) {
  if (x.rank() == 0 || values.shape() != Shape(x.shape().begin() + 1, x.shape().end()) ||
      compute_type(values.dtype()) != compute_type(x.dtype())) {
    refuse(function, "{} is not like one sample of {}", type_of(values), type_of(x));
  }
  return values.to(x.dtype());
}

}  // namespace

Tensor locally_connected(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  const Tensor y = apply_op(LocallyConnected{}, x, weight);
  return bias.defined() ? y + at_each_position("locally_connected", bias, y) : y;
}

Tensor position_bias(const Tensor& x, const Tensor& bias) {
  return x + at_each_position("position_bias", bias, x);
}

Tensor position_affine(const Tensor& x, const Tensor& scale, const Tensor& bias) {
  return x * (1 + at_each_position("position_affine", scale, x)) +
         at_each_position("position_affine", bias, x);
}

}  // namespace convoy
