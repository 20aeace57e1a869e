#include "base/errors.hpp"
#include "convoy/ops.hpp"
#include "convoy/optim.hpp"
#include "graph/trace.hpp"
#include "ops/update.hpp"

namespace convoy::optim {

using namespace detail;

MovingAverage::MovingAverage(const nn::Module& module, double decay)
    : module_(&module), decay_(decay) {
  if (!(decay >= 0 && decay < 1)) {
    fail<UsageError>("a moving average's decay must be from 0 to below 1, not {}", decay);
  }
}

// Every sum starts at zero. One more follows the constant 1, and dividing by it removes that bias.
void MovingAverage::update() {
  if (pairs_.empty()) {
    const auto follow = [&](const Tensor& value) {
      pairs_.insert(pairs_.end(),
                    {Tensor::full(value.shape(), 0, value.dtype(), value.device()), value});
    };
    for (const nn::NamedTensor& named : module_->state()) {
      if (is_float(named.tensor.dtype())) follow(named.tensor);
    }
    if (pairs_.empty())
      fail<UsageError>("there is nothing to average; a module makes its state at its first call");
    follow(Tensor::full({}, 1, pairs_.front().dtype(), pairs_.front().device()));
  }
  run_traced([&] {
    apply_all(MoveAverages{decay_}, pairs_);
    return Tensors{};
  });
}

Tensors MovingAverage::history() const {
  Tensors sums;
  for (size_t i = 0; i < pairs_.size(); i += 2) sums.push_back(pairs_[i]);
  return sums;
}

void MovingAverage::apply() const {
  if (pairs_.empty()) fail<UsageError>("a moving average needs an update before it has values");
  const size_t weight = pairs_.size() - 2;
  for (size_t i = 0; i < weight; i += 2) pairs_[i + 1].assign(pairs_[i] / pairs_[weight]);
}

}  // namespace convoy::optim
