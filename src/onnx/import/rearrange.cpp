#include "onnx/import/rearrange.hpp"

#include <algorithm>
#include <limits>

#include "onnx/import/formulas.hpp"
#include "ops/convert.hpp"
#include "ops/sized.hpp"

namespace convoy::detail::onnx::importing {

Tensor reshaped(const Tensor& x, const Sizes& sizes) {
  if (are_fixed(sizes)) {
    const Shape shape = example_shape(sizes);
    return apply_op(Reshape{shape, std::ranges::count(shape, 0) > 0}, x);
  }
  // The ordinary operator can keep axes, and work out one more. Never the first, where pictures of
  // the wrong size would pass for more samples.
  Shape plain;
  bool suffices = true;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const Size& size = sizes[axis];
    const bool is_kept = size.is_size_of(x, axis);
    suffices = suffices && size.example() != 0 && (axis > 0 || is_kept || size.is_fixed());
    plain.push_back(is_kept ? 0 : size.is_fixed() ? size.whole_example() : -1);
  }
  if (!suffices || std::ranges::count(plain, -1) > 1) return apply_sized(ReshapeTo{}, {x}, sizes);
  // Throws if the size that is left out does not fit.
  static_cast<void>(Reshape{example_shape(sizes)}.infer(type_of(x)));
  return plain == Shape(x.rank(), 0) ? x : reshape(x, plain);
}

Value reshaped(const Value& x, const Sizes& sizes) {
  if (x.is_known()) return x.with_shape(example_shape(sizes));
  return {reshaped(x.computed(), sizes), x.type};
}

Tensor sliced(const Tensor& x, int64_t axis, const Size& begin, const Size& end, int64_t step) {
  // Exporters mark an open end by the limit of int32 or of int64.
  const bool is_open = end.is_fixed() && end.example() >= std::numeric_limits<int32_t>::max();
  if (is_open && begin.is_always(0) && step == 1) return x;
  // Not the ordinary operator, which would refuse a smaller picture that ONNX clamps the ends to.
  return apply_sized(SliceTo{{}, axis, step}, {x}, {begin, end});
}

Tensor counted_to(const Size& count) { return apply_sized(CountTo{}, {}, {count}); }

bool Margins::are_even() const {
  const auto is_even = [&](size_t axis) {
    const Size& side = before.at(axis);
    return side.is_fixed() && side.example() >= 0 && after.at(axis).is_always(side.example());
  };
  return is_even(0) && is_even(1);
}

Tensor padded(const Tensor& x, const Margins& margins, Border border) {
  if (!are_fixed(margins.all())) return apply_sized(PadTo{{}, border}, {x}, margins.all());
  const Shape sides = example_shape(margins.all());
  return sides == Shape(4, 0) ? x : pad2d(x, {sides[0], sides[2], sides[1], sides[3]}, border);
}

Tensor padded_with(const Tensor& x, const Margins& margins, double value) {
  Tensor y = padded(x, margins);
  if (value == 0 || &data_of(y) == &data_of(x)) return y;
  const Tensor is_margin = 1 - padded(full_like(x, 1), margins);
  return y + apply_op(Masked{}, full_like(y, value), is_margin);
}

}  // namespace convoy::detail::onnx::importing
