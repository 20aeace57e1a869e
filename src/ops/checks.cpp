#include "ops/checks.hpp"

namespace convoy::detail {

void require_rank(const TensorType& type, int rank, std::string_view role) {
  if (type.rank() != rank) {
    fail<ShapeError>("{} {} has {} axes, but must have {}", role, type, type.rank(), rank);
  }
}

void require_float(const TensorType& type, std::string_view role) {
  if (!is_float(type.dtype)) fail<ShapeError>("{} {} must hold floating-point numbers", role, type);
}

DType common_dtype(const TensorType& a, const TensorType& b) {
  if (a.dtype != b.dtype) fail<ShapeError>("{} and {} have different types", a, b);
  require_float(a, "operand");
  return a.dtype;
}

void require_type(const TensorType& type, const TensorType& expected, std::string_view role,
                  const TensorType& cause) {
  if (type.dtype != expected.dtype || type.shape != expected.shape) {
    fail<ShapeError>("{} is {}, but {} needs it to be {}", role, type, cause, expected);
  }
}

TensorType per_channel_type(const TensorType& x) {
  require_float(x, "input");
  if (x.rank() != 2 && x.rank() != 4) {
    fail<ShapeError>("input {} must be [N, C] or [N, C, H, W]", x);
  }
  return {compute_type(x.dtype), {x.dim(1)}};
}

void require_pictures(const TensorType& x) {
  require_float(x, "input");
  require_rank(x, 4, "input");
  if (x.dim(2) == 0 || x.dim(3) == 0) fail<ShapeError>("the pictures of {} have no pixels", x);
}

void require_alike(std::string_view function, const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape() || a.dtype() != b.dtype() || a.device() != b.device()) {
    refuse(function, "{} on {} does not match {} on {}", type_of(a), a.device(), type_of(b),
           b.device());
  }
}

void require_pixels(const TensorType& x) {
  require_rank(x, 4, "input");
  if (x.dtype != DType::u8 && x.dtype != DType::u16 && x.dtype != DType::f32) {
    fail<ShapeError>("pictures {} must be u8, u16 or f32", x);
  }
}

int resolve_axis(int64_t axis, const TensorType& type) {
  if (axis < -type.rank() || axis >= type.rank()) fail<ShapeError>("{} has no axis {}", type, axis);
  return static_cast<int>(axis < 0 ? axis + type.rank() : axis);
}

}  // namespace convoy::detail
