// The attributes that convolution and pooling share.
#pragma once

#include "model/onnx/rearrange.hpp"
#include "model/onnx/step.hpp"

namespace convoy::detail::onnx::importing {

/// An attribute with a number for the rows and one for the columns.
Pair pair_attribute(const Step& step, std::string_view key, int64_t fallback);

/// How a window slides over pictures.
struct Sliding {
  enum class AutoPad : uint8_t { none, same_upper, same_lower };

  Sliding(const Step& step, Pair size);

  /// The pixels from the window's first tap to its last.
  [[nodiscard]] int64_t span(size_t axis) const { return (size[axis] - 1) * dilation[axis] + 1; }
  /// Shares out the padding of one axis, with an odd pixel where `auto_pad` puts it.
  void share_out(size_t axis, const Size& total);
  /// Sets the margins that SAME asks for on x, if it is asked for.
  void pad_to_fit(const Tensor& x);

  Pair size, stride, dilation;
  AutoPad auto_pad = AutoPad::none;
  Margins margins;
};

}  // namespace convoy::detail::onnx::importing
