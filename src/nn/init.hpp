#pragma once

#include "convoy/module.hpp"

namespace convoy::detail {

/// Draws on the host, so that one seed gives the same values on every device.
Tensor make_initial(const Shape& shape, const nn::Init& init, DType dtype, Device device);

}  // namespace convoy::detail
