// The tensors of a module: their initial values, and their device.
#pragma once

#include "convoy/module.hpp"

namespace convoy::detail {

/// Draws on the host, so that one seed gives the same values on every device.
Tensor make_initial(const Shape& shape, const nn::Init& init, DType dtype, Device device);

/// Where the module's state lies; the CPU if it has none.
inline Device device_holding(const nn::Module& module) {
  const nn::NamedTensors state = module.state();
  return state.empty() ? Device::cpu() : state.front().tensor.device();
}

}  // namespace convoy::detail
