#include "graph/backend.hpp"

#include <utility>

#include "base/errors.hpp"

namespace convoy::detail {

void raise_fault(Fault& fault) {
  // A running kernel may set it meanwhile, so it is written only once it has been seen set.
  if (fault == Fault::none) return;
  switch (std::exchange(fault, Fault::none)) {
    case Fault::none: return;
    case Fault::label_out_of_range: fail("softmax_cross_entropy: a class label is out of range");
    case Fault::index_out_of_range: fail("an index is out of range");
    case Fault::lone_value:
      fail("batch_norm: training needs more than one value for each channel, over all ranks");
  }
}

}  // namespace convoy::detail
