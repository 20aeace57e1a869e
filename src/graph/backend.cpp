#include "graph/backend.hpp"

#include <utility>

#include "graph/errors.hpp"

namespace convoy::detail {

void raise_fault(Fault& fault) {
  if (fault == Fault::none) return;
  const bool label = std::exchange(fault, Fault::none) == Fault::label_out_of_range;
  fail("{} is out of range", label ? "softmax_cross_entropy: a class label" : "an index");
}

}  // namespace convoy::detail
