// Residual networks, with torchvision's structure, names and initial values.
#pragma once

#include <memory>

#include "convoy/module.hpp"

namespace convoy::detail {

std::unique_ptr<nn::Module> make_resnet18(int64_t outputs);
std::unique_ptr<nn::Module> make_resnet50(int64_t outputs);

}  // namespace convoy::detail
