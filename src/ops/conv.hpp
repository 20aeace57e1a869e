// Convolution and its two gradients.
#pragma once

#include "graph/op.hpp"
#include "ops/window.hpp"

namespace convoy::detail {

struct Convolution {
  static constexpr Precision precision = Precision::lowers;
  Window window;
  int64_t groups = 1;

  void attributes(auto& visit) {
    window.attributes(visit);
    visit("groups", groups);
  }
};

/// Cross-correlates x [N, C, H, W] with w [K, C / groups, R, S].
struct Conv2d : Convolution {
  static constexpr std::string_view name = "conv2d";
  [[nodiscard]] TensorType infer(const TensorType& x, const TensorType& w) const;
  void gradient(Backward& back, const Tensor& x, const Tensor& w, const Tensor& dy) const;
};

/// Several input sizes can give one strided output size, so each gradient is told the shape that
/// it has to produce.
struct ConvolutionGrad : Convolution {
  Shape shape;

  void attributes(auto& visit) {
    Convolution::attributes(visit);
    visit("shape", shape);
  }
  [[nodiscard]] TensorType infer(const TensorType& dy, const TensorType& other) const;
};

/// From dy and w.
struct Conv2dInputGrad : ConvolutionGrad {
  static constexpr std::string_view name = "conv2d_input_grad";
  void gradient(Backward& back, const Tensor& y, const Tensor& w, const Tensor& dx) const;
};

/// From dy and x.
struct Conv2dWeightGrad : ConvolutionGrad {
  static constexpr std::string_view name = "conv2d_weight_grad";
};

/// The input gradient as a layer, which works out its own size.
struct ConvTranspose2d : Convolution {
  static constexpr std::string_view name = "conv_transpose2d";
  Size2 output_padding{0, 0};

  void attributes(auto& visit) {
    Convolution::attributes(visit);
    visit("output_padding", output_padding);
  }
  [[nodiscard]] TensorType infer(const TensorType& x, const TensorType& w) const;
  [[nodiscard]] Tensor expand(bool training, const Tensors& operands) const;
};

using ConvOps = OpList<Conv2d, Conv2dInputGrad, Conv2dWeightGrad>;

/// Any of the three in the terms that vendors' libraries use: x, w and y, one of them the result.
struct CONVOY_EXPORT ConvProblem : Convolution {
  enum class Pass : uint8_t { forward, input_grad, weight_grad };
  Pass pass = Pass::forward;
  TensorType x, w, y;

  static ConvProblem of(const Op& op, const Types& operands, const TensorType& result);

  /// The two operands and the result, in the order x, w, y.
  template <class T>
  [[nodiscard]] static std::array<T, 3> arrange(Pass pass, const T& first, const T& second,
                                                const T& result) {
    if (pass == Pass::forward) return {first, second, result};
    if (pass == Pass::input_grad) return {result, second, first};
    return {second, result, first};
  }
};

}  // namespace convoy::detail
