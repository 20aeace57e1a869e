#include "onnx/import/rules.hpp"

#include "base/errors.hpp"
#include "onnx/import/formulas.hpp"
#include "ops/window.hpp"

namespace convoy::detail::onnx::importing {

Pair pair_attribute(const Step& step, std::string_view key, int64_t fallback) {
  const Shape numbers = step.integers(key, {fallback, fallback});
  if (numbers.size() != 2)
    fail("its attribute '{}' must have two numbers, not {}", key, numbers.size());
  return {numbers[0], numbers[1]};
}

Sliding::Sliding(const Step& step, Pair size)
    : size(size),
      stride(pair_attribute(step, "strides", 1)),
      dilation(pair_attribute(step, "dilations", 1)) {
  const std::string mode = step.text("auto_pad", "NOTSET");
  if (mode == "SAME_UPPER" || mode == "SAME_LOWER") {
    auto_pad = mode == "SAME_UPPER" ? AutoPad::same_upper : AutoPad::same_lower;
  } else if (mode != "NOTSET" && mode != "VALID" && !mode.empty()) {
    fail("auto_pad='{}' is not supported", mode);
  }
  const Shape pads = mode == "VALID" ? Shape(4, 0) : step.integers("pads", Shape(4, 0));
  if (pads.size() != 4) fail("its attribute 'pads' must have four numbers, not {}", pads.size());
  Window{stride, {pads[0], pads[1]}, dilation}.validate(size);
  Window{stride, {pads[2], pads[3]}, dilation}.validate(size);
  margins = {{pads[0], pads[1]}, {pads[2], pads[3]}};
}

void Sliding::share_out(size_t axis, const Size& total) {
  const Size added = maximum(total, 0);
  margins.before.at(axis) =
      auto_pad == AutoPad::same_upper ? floored(added / 2) : ceiled(added / 2);
  margins.after.at(axis) = total - margins.before.at(axis);
}

void Sliding::pad_to_fit(const Tensor& x) {
  if (auto_pad == AutoPad::none) return;
  for (const size_t axis : {0, 1}) {
    // The last window starts on the last multiple of the stride, and has this much of x under it.
    const bool is_dense = stride[axis] == 1 || span(axis) == 1;
    const Size covered = is_dense ? 1 : modulo<Size>(Size::of(x, 2 + axis) - 1, stride[axis]) + 1;
    share_out(axis, maximum(span(axis) - covered, 0));
  }
}

}  // namespace convoy::detail::onnx::importing
