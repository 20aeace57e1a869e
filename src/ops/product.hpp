// A convolution, one of its gradients or a matrix product, together with what is done to its result
// before that has to leave the registers. Fusion makes this operator.
#pragma once

#include "ops/conv.hpp"
#include "ops/linear.hpp"
#include "ops/pointwise.hpp"

namespace convoy::detail {

using ProductCores = Join<ConvOps, OpList<Matmul>>;

/// What follows the core. It either adds and rectifies, or does just one of the other things.
struct Epilogue {
  bool adds_residual = false;
  bool adds_bias = false;
  bool rectifies = false;
  /// Multiplies by relu's derivative at a tensor like the result.
  bool masks = false;
  /// Gives the result's ChannelMoments too.
  bool gives_moments = false;
  /// For a weight's gradient: gives the channel sums of dy too, which are the bias's gradient.
  bool gives_sums = false;

  friend bool operator==(const Epilogue&, const Epilogue&) = default;
};

/// Operands: the core's two, the residual or the mask if there is one, and then the bias.
/// For a convolution in bfloat16, the bias comes once more in that type, as cuDNN wants it.
///
/// The epilogue may instead be a program, of one sample and with the channels of the core's result.
/// Its operands are numbered as the product's, but 0 stands for the core's result. Its results are
/// the product's.
struct CONVOY_EXPORT Product : Epilogue {
  static constexpr std::string_view name = "product";
  Op core;
  std::optional<Pointwise> program = {};

  /// Any of the cores, as a product with no epilogue; or a product, unchanged.
  static Product of(const Op& op);

  void attributes(auto& visit) {
    std::string described = to_string(core);
    visit("core", described);
    visit("adds_residual", adds_residual);
    visit("adds_bias", adds_bias);
    visit("rectifies", rectifies);
    visit("masks", masks);
    visit("gives_moments", gives_moments);
    visit("gives_sums", gives_sums);
    if (program) program->attributes(visit);
  }
  [[nodiscard]] Types infer(TypeSpan operands) const;
  [[nodiscard]] TensorType core_result(TypeSpan operands) const;
  /// Any epilogue as a program. Moments and sums of dy are left out.
  [[nodiscard]] Pointwise epilogue_as_program(TypeSpan operands) const;

  static constexpr size_t like_result = 2;
  [[nodiscard]] bool reads_like_result() const { return adds_residual || masks; }
  [[nodiscard]] bool has_narrow_bias(DType data) const {
    return adds_bias && core.as<Conv2d>() && data == DType::bf16;
  }
  [[nodiscard]] size_t bias_position() const { return reads_like_result() ? 3 : 2; }
};

}  // namespace convoy::detail
