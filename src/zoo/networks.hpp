// The networks that Convoy knows by name.
#pragma once

#include <array>
#include <memory>
#include <string_view>
#include <vector>
#include "convoy/module.hpp"

namespace convoy::detail {

std::vector<std::string_view> network_names();

/// A named network never changes between releases. Throws for an unknown name. `scale` is for
/// those that enlarge pictures.
CONVOY_EXPORT std::unique_ptr<nn::Module> make_named_network(std::string_view name, int64_t outputs,
                                                             int64_t scale = 2);

// Residual networks, with torchvision's structure, names and initial values.

/// `depths` are the blocks of each stage.
std::unique_ptr<nn::Module> make_resnet(const std::array<int, 4>& depths, bool has_bottlenecks,
                                        int64_t outputs);
std::unique_ptr<nn::Module> make_resnet18(int64_t outputs);
std::unique_ptr<nn::Module> make_resnet50(int64_t outputs);

}  // namespace convoy::detail
