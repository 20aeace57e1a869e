#pragma once

#include "model/model.hpp"

namespace convoy::detail {

/// A model whose answer is the pooled features before this one's head. It shares the weights, and
/// only predicts. Throws for a model that does not answer for whole samples.
CONVOY_EXPORT Model embedder_of(Model model, Device device);

}  // namespace convoy::detail
