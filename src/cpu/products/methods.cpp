#include "cpu/products/methods.hpp"

namespace convoy::detail::cpu {

ConvSizes::ConvSizes(const KernelRequest& request) {
  const ConvProblem problem =
      ConvProblem::of(Product::of(request.op).core, request.inputs, request.outputs[0]);
  static_cast<Convolution&>(*this) = problem;
  pass = problem.pass;
  x = Call::extents_of(problem.x);
  y = Call::extents_of(problem.y);
  size = {problem.w.dim(2), problem.w.dim(3)};
  channels = x.c / groups;
  filters = y.c / groups;
}

Destination destination_of(const Product& product, const Launch& launch) {
  const auto operand_if = [&](bool is_there, size_t position) {
    return is_there ? static_cast<const float*>(launch.inputs[position]) : nullptr;
  };
  return {static_cast<float*>(launch.outputs[0]),
          operand_if(product.adds_residual, Product::like_result),
          operand_if(product.adds_bias, product.bias_position()), product.rectifies,
          operand_if(product.masks, Product::like_result)};
}

}  // namespace convoy::detail::cpu
