// Residual networks, with torchvision's structure, names and initial values.
#pragma once

#include <array>
#include <memory>

#include "convoy/module.hpp"

namespace convoy::detail {

/// `depths` are the blocks of each stage.
std::unique_ptr<nn::Module> make_resnet(const std::array<int, 4>& depths, bool has_bottlenecks,
                                        int64_t outputs);
std::unique_ptr<nn::Module> make_resnet18(int64_t outputs);
std::unique_ptr<nn::Module> make_resnet50(int64_t outputs);

}  // namespace convoy::detail
