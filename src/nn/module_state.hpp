// The tensors of a module: their initial values, and their device.
#pragma once

#include "convoy/module.hpp"

namespace convoy::detail {

/// Draws on the host, so that one seed gives the same values on every device.
Tensor make_initial(const Shape& shape, const nn::Init& init, DType dtype, Device device);

/// While one lives, this thread's new parameters are zeros in place of random values: for a network
/// of which only the shapes count, or whose values are about to be replaced.
class BlankParameters {
 public:
  BlankParameters();
  ~BlankParameters();
  BlankParameters(const BlankParameters&) = delete;
  BlankParameters& operator=(const BlankParameters&) = delete;
};

/// Where the module's state lies; the CPU if it has none.
inline Device device_holding(const nn::Module& module) {
  const nn::NamedTensors state = module.state();
  return state.empty() ? Device::cpu() : state.front().tensor.device();
}

}  // namespace convoy::detail
