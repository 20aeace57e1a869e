#include "ops/softmax.hpp"

#include "graph/trace.hpp"

namespace convoy::detail {

void RowSoftmax::gradient(Backward& back, const Tensor& x, const Tensor& dy) const {
  back.add(x, apply_op(RowSoftmaxGrad{*this}, back.output(0), dy));
}

}  // namespace convoy::detail
