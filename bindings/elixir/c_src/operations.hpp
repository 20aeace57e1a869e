// DeepPipe2's operations that matrices and networks share. They are stricter about shapes than
// Convoy's own, which broadcast.
#pragma once

#include "term.hpp"

namespace convoy::elixir {

Tensor of_rank(int64_t rank, const Tensor& x);
void require_same_shape(const Tensor& a, const Tensor& b);

/// Either may also be one row, which is repeated down the other's.
Tensor add(const Tensor& a, const Tensor& b);
Tensor activate(const Tensor& x, const std::string& function);
/// `stride` is {height, width}.
ConvOptions conv_options(const Term& stride, const Term& padding);
/// Throws unless the tile divides the pictures.
Pair tile_of(const Tensor& x, int64_t height, int64_t width);
Tensor loss_of(const Tensor& y, const Tensor& targets, const std::string& loss);
/// Throws for a label that is no column of the scores.
Tensor labels_for(const Tensor& scores, const Term& labels);
Tensor standardize(const Tensor& x);

/// A network does not say which method made its state, so the signs have to.
bool could_be_state_of(const std::string& method, const Tensor& state);
/// An optimizer of these weights, with a rate for each. It goes on from each one's moments, where
/// those have the shapes of the method's own.
optim::Optimizer make_optimizer(const std::string& method, const Tensors& weights,
                                const std::vector<double>& rates,
                                const std::vector<Tensors>& moments);
/// Throws for the flag of a step that was not finite.
void require_finite(const Tensor& flag);

}  // namespace convoy::elixir
