#include "train/state_aligner.hpp"

#include "convoy/compile.hpp"
#include "convoy/ops.hpp"
#include "graph/tensor_type.hpp"
#include "ops/collective.hpp"

namespace convoy::detail {

std::function<void()> make_state_aligner(const nn::Module& module, const Communicator& ranks) {
  if (ranks.size() == 1) return [] {};
  nn::NamedTensors state = module.state();
  std::erase_if(state,
                [](const nn::NamedTensor& named) { return !is_float(named.tensor.dtype()); });
  const auto align = [state, leads = ranks.rank() == 0] {
    Buckets buckets;
    for (const auto& [name, tensor] : state) buckets.add(leads ? tensor : full_like(tensor, 0));
    const Tensors sums = buckets.finish();
    for (size_t i = 0; i < state.size(); ++i)
      state[i].tensor.assign(sums[i].to(state[i].tensor.dtype()));
  };
  return compile(align, {.ranks = ranks});
}

}  // namespace convoy::detail
