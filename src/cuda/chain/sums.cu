#include "cuda/chain/backward.cuh"

namespace convoy::detail::cuda {

void add_chain_sums_kernel(KernelTable& table) {
  table.add_fast(ChainSums::name, [](const KernelRequest& request) {
    std::optional<Kernel> kernel;
    visit_form(*request.op.as<ChainSums>(), request.inputs[0].dtype, [&]<class Form>(Form) {
      kernel = make_backward_kernel<ChainSums, Form, ChainResults::sums>(request);
    });
    return kernel;
  });
}

}  // namespace convoy::detail::cuda
