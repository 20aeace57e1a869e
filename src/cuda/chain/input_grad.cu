#include "cuda/chain/backward.cuh"

namespace convoy::detail::cuda {

void add_chain_input_grad_kernel(KernelTable& table) {
  table.add_fast(ChainInputGrad::name, [](const KernelRequest& request) {
    const Chain& chain = *request.op.as<ChainInputGrad>();
    std::optional<Kernel> kernel;
    visit_form(chain, request.inputs[0].dtype, [&]<class Form>(Form) {
      kernel = chain.map == Chain::Map::norm
                   ? make_backward_kernel<ChainInputGrad, Form, ChainResults::input_grad>(request)
                   : make_backward_kernel<ChainInputGrad, Form, ChainResults::both>(request);
      if (chain.rereads_input()) kernel->reusable.push_back(1);
      if (!chain.pools()) kernel->reusable.push_back(0);
    });
    return kernel;
  });
}

}  // namespace convoy::detail::cuda
