#pragma once

#include "convoy/module.hpp"

namespace convoy::detail {

/// Where the module's state lies; the CPU if it has none.
inline Device device_holding(const nn::Module& module) {
  const nn::NamedTensors state = module.state();
  return state.empty() ? Device::cpu() : state.front().tensor.device();
}

}  // namespace convoy::detail
