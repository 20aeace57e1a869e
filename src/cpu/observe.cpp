#include "ops/observe.hpp"

#include <cstring>

#include "cpu/kernels.hpp"
#include "graph/tensor_data.hpp"

namespace convoy::detail::cpu {

void add_observe_kernel(KernelTable& table) {
  table.add_plain(Observe::name, [](const KernelRequest& request) {
    return make_kernel<Observe>("plain", 0, request, [](const Observe& op, const Call& call) {
      const Tensor copy = allocate_tensor(call.input_types[0], Device::cpu());
      for (void* to : {address_of(copy), call.outputs[0]})
        std::memcpy(to, call.inputs[0], call.input_types[0].bytes());
      op.observer(copy);
    });
  });
}

}  // namespace convoy::detail::cpu
